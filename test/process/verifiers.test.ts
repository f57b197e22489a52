import { spawnSync } from "node:child_process";
import { createHmac, timingSafeEqual } from "node:crypto";
import { expect } from "vitest";
import { DESK, message, smtpSession } from "../support/mail.js";
import { test } from "../support/store.js";
import { startWithAddress } from "./running.js";

/** Verifiers as a receiver's author would write them from the format's description, with none of our code. */

interface Signed {
  secret: string;
  headers: Record<string, string>;
  body: string;
}

function inTypeScript({ secret, headers, body }: Signed) {
  const { "webhook-id": id, "webhook-timestamp": sentAt, "webhook-signature": offered = "" } = headers;
  const expected = createHmac("sha256", Buffer.from(secret.slice("whsec_".length), "base64"))
    .update([id, sentAt, body].join("."))
    .digest();
  const isFresh = Math.abs(Number(sentAt) * 1000 - Date.now()) <= 300_000;
  const candidates = [...offered.matchAll(/(?:^| )v1,(\S+)/g)].map(([, text = ""]) => Buffer.from(text, "base64"));
  return isFresh && candidates.some((bytes) => bytes.length === expected.length && timingSafeEqual(bytes, expected));
}

/** It compares the base64 text and not the bytes, so it also depends on the alphabet and the padding. */
const PYTHON = `
import base64, hmac, json, sys, time

call = json.load(sys.stdin)
headers = call["headers"]
signed = ".".join([headers["webhook-id"], headers["webhook-timestamp"], call["body"]]).encode()
key = base64.b64decode(call["secret"][len("whsec_"):])
expected = "v1," + base64.b64encode(hmac.digest(key, signed, "sha256")).decode()
is_fresh = abs(int(headers["webhook-timestamp"]) - time.time()) <= 300
matches = [offered for offered in headers["webhook-signature"].split() if hmac.compare_digest(offered, expected)]
print(json.dumps(is_fresh and bool(matches)))
`;

function inPython(call: Signed): boolean {
  const { stdout, stderr } = spawnSync("python3", ["-c", PYTHON], { input: JSON.stringify(call), encoding: "utf8" });
  expect(stderr).toBe("");
  return JSON.parse(stdout);
}

test.for([
  ["TypeScript", inTypeScript],
  ["Python", inPython],
] as const)("a verifier in %s accepts a real event, also after a rotation", async ([, verify], { skip }) => {
  skip(verify === inPython && spawnSync("python3", ["--version"]).status !== 0, "python3 is not installed.");
  const { owner, receiver, smtpPort } = await startWithAddress();
  const { id, secret } = await owner.createSubscription({ address: DESK, url: receiver.url });
  const smtp = await smtpSession(smtpPort);
  async function nextEvent() {
    const next = receiver.call(receiver.calls.length + 1);
    await smtp.send(message());
    const { headers, raw, body } = await next;
    expect(body.type).toBe("message.received");
    return { headers, body: raw };
  }

  const event = await nextEvent();
  expect(verify({ ...event, secret })).toBe(true);
  expect(verify({ ...event, secret, body: `${event.body} ` })).toBe(false);

  const rotated = await owner.rotateSubscriptionSecret({ id });
  expect(verify({ ...event, secret: rotated.secret })).toBe(false);
  const later = await nextEvent();
  expect([secret, rotated.secret].map((each) => verify({ ...later, secret: each }))).toEqual([true, true]);
});
