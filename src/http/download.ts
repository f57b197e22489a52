import { Readable } from "node:stream";
import contentDisposition from "content-disposition";
import type { FastifyReply } from "fastify";
import type { Download } from "../api/mail-fields.js";

/** No scripts, no origin, no forms, and nothing fetched: not even the pixel that tells a sender it was read. */
const INERT_PAGE = {
  "content-type": "text/html; charset=utf-8",
  "content-security-policy":
    "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'self'",
  "referrer-policy": "no-referrer",
  "x-dns-prefetch-control": "off",
};

/** A stranger chose the name, the type and the bytes. A browser must save them, and never show or run them. */
export function sendDownload(reply: FastifyReply, { filename, content_type, bytes, inline }: Download): FastifyReply {
  if (inline) return reply.headers(INERT_PAGE).send(bytes);
  return reply
    .headers({
      "content-type": /^[\w.+-]+\/[\w.+-]+$/.test(content_type) ? content_type : "application/octet-stream",
      "content-disposition": contentDisposition(filename || "attachment"),
      "content-security-policy": "sandbox; default-src 'none'",
      "x-content-type-options": "nosniff",
    })
    .send(
      bytes instanceof Uint8Array
        ? Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)
        : Readable.from(bytes, { objectMode: false }),
    );
}
