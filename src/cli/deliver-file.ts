import { parseMail } from "../mail/mime/parse.js";
import { reachableHost, readSettings } from "../platform/config/settings.js";
import { SetupError } from "../platform/errors.js";
import { readBytes } from "./command.js";
import { deliverOverSmtp } from "./smtp-client.js";

export async function deliverFile(
  file: string,
  given: { from?: string; to?: string[] },
): Promise<{ accepted: string[]; rejected: string[] }> {
  const { smtp } = readSettings(process.env);
  if (!smtp)
    throw new SetupError("WAKELANE_SMTP_PORT is off, so there is nowhere to deliver to. Use POST /v1/inbound instead.");
  if (smtp.port === 0)
    throw new SetupError(
      "WAKELANE_SMTP_PORT is 0, which lets the server take any free port. Set it to the port that the server took.",
    );
  // Editors and mail programs save a byte order mark or an mbox line in front, and end lines as they like.
  const lines = (await readBytes(file))
    .toString("latin1")
    .replace(/^\xef\xbb\xbf/, "")
    .trimStart()
    .replace(/^From [^:].*\r?\n/, "");
  const raw = Buffer.from(lines.replace(/\r\n?|\n/g, "\r\n"), "latin1");
  const mail = await parseMail(raw, "");
  const to = given.to ?? [...mail.to, ...mail.cc].map(({ address }) => address).filter(Boolean);
  if (raw.length === 0) throw new SetupError(`${file} is empty.`);
  if (to.length === 0)
    throw new SetupError(
      `${file} has no full address in To. Check that it is a mail saved as .eml, or give --to ADDRESS.`,
    );
  if (!to.every((address) => address.includes("@")))
    throw new SetupError("--to takes a full address, as `wakelane mail addresses` lists them.");
  return deliverOverSmtp(
    { host: reachableHost(smtp.host), port: smtp.port },
    { from: given.from ?? mail.authors[0]?.address ?? "", to },
    raw,
  );
}
