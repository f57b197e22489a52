import { isUtf8 } from "node:buffer";
import { parse as parseForm } from "node:querystring";
import type { Call } from "../../handoffs/hooks/intake.js";
import { Refusal } from "../../platform/errors.js";
import { hasTooMuchStructure } from "../../platform/json-structure.js";
import type { Header, Scheme } from "./schemes.js";

/** A third of the largest call. In real payloads, names and values take far more room than what stands between them. */
const MOST_BYTES_OUTSIDE_STRINGS = 8 * 2 ** 20;

/** Only for a body whose signature is good. The file has the bytes as they came, unless the sender wrapped them in a form. */
export function readPayload(scheme: Scheme, header: Header, body: Buffer): Pick<Call, "payload" | "file"> {
  const json = parseJson(body);
  if (json !== undefined) return { payload: json, file: jsonFile(body) };
  const isForm = /^application\/x-www-form-urlencoded/i.test(header("content-type"));
  const fields = isForm ? parseForm(body.toString()) : undefined;
  if (fields && scheme.postsForms) {
    const inner = Buffer.from(typeof fields.payload === "string" ? fields.payload : JSON.stringify(fields));
    return { payload: parseJson(inner), file: jsonFile(inner) };
  }
  const file = isUtf8(body)
    ? { filename: "payload.txt", content_type: "text/plain", bytes: body }
    : { filename: "payload.bin", content_type: "application/octet-stream", bytes: body };
  return { payload: fields, file };
}

function jsonFile(bytes: Buffer): Call["file"] {
  return { filename: "payload.json", content_type: "application/json", bytes };
}

/** By the bytes and not by Content-Type, since `curl -d` calls everything a form. */
function parseJson(bytes: Buffer): unknown {
  // The decoder drops a byte order mark.
  const text = new TextDecoder().decode(bytes);
  if (!/^\s*(\{\s*["}]|\[\s*[[\]{"\dtfn-])/.test(text)) return undefined;
  if (hasTooMuchStructure(bytes, MOST_BYTES_OUTSIDE_STRINGS))
    throw new Refusal(413, "request_too_large", "The call's JSON has over 8 MiB outside its strings.");
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
