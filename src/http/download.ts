import contentDisposition from "content-disposition";
import type { FastifyReply } from "fastify";
import type { Download } from "../api/mail-fields.js";

/** A stranger chose the name, the type and the bytes. A browser must save them, and never show or run them. */
export function sendDownload(reply: FastifyReply, { filename, content_type, bytes }: Download): FastifyReply {
  return reply
    .headers({
      "content-type": /^[\w.+-]+\/[\w.+-]+$/.test(content_type) ? content_type : "application/octet-stream",
      "content-disposition": contentDisposition(filename || "attachment"),
      "content-security-policy": "sandbox; default-src 'none'",
      "x-content-type-options": "nosniff",
    })
    .send(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length));
}
