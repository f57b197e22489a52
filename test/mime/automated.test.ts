import { expect, test } from "vitest";
import { message, multipart, parse, part } from "./mail.js";

const DAEMON = { From: "MAILER-DAEMON@mx.test", Subject: "failure notice" };
const ORIGINAL = message({ From: "agent@two.test", To: "gone@far.test", "Message-ID": "<sent@two.test>" });
const FREE_FORM = `Your message could not be delivered. Ask help@mx.test or postmaster@mx.test.

<gone@far.test>:
550 5.1.1 No such user

--- Below this line is a copy of the message.

${ORIGINAL}`;

function report(...records: string[]): string {
  const status = part("message/delivery-status", ["Reporting-MTA: dns; mx.test", ...records].join("\r\n\r\n"));
  return multipart(
    "report; report-type=delivery-status",
    [part("text/plain", "Sorry"), status, part("message/rfc822", ORIGINAL)],
    DAEMON,
  );
}
const FAILED =
  "Final-Recipient: rfc822; Gone@far.test\r\nAction: failed\r\nStatus: 5.1.1\r\nDiagnostic-Code: smtp; 550 No\r\n such user";
const DELAYED = "Action: delayed\r\nFinal-Recipient: rfc822; slow@far.test\r\nStatus: 4.4.1";
const DELIVERED = "Final-Recipient: rfc822; fine@far.test\r\nAction: delivered\r\nStatus: 2.0.0";

test("a standard report tells failed from delayed", async () => {
  expect((await parse(report(FAILED, DELAYED, DELIVERED), "")).report).toMatchObject({
    failed: [{ recipient: "gone@far.test", status: "5.1.1", permanent: true, reason: "550 No such user" }],
    delayed: [{ recipient: "slow@far.test", status: "4.4.1", permanent: false }],
    originalIds: ["sent@two.test"],
  });
});

test("a report of success is no bounce", async () => {
  expect(await parse(report(DELIVERED), "")).toMatchObject({ automated: "auto_reply", report: null });
});

test("a free-form report names only the failed recipient", async () => {
  expect((await parse(message(DAEMON, FREE_FORM), "")).report).toMatchObject({
    failed: [{ recipient: "gone@far.test", status: "5.1.1", permanent: true }],
    originalIds: ["sent@two.test"],
  });
});

test("a free-form delay is not a failure", async () => {
  const mail = await parse(message(DAEMON, "Delivery has been delayed:\n\n  slow@far.test\n\nIt will be retried."), "");
  expect(mail.report).toMatchObject({ failed: [], delayed: [{ recipient: "slow@far.test" }] });
});

test.each([
  ["a pasted bounce", message({ Subject: "Undeliverable mail" }, FREE_FORM), "ann@one.test"],
  ["a forwarded bounce", multipart("mixed", [part("message/rfc822", report(FAILED))]), "ann@one.test"],
  [
    "a postmaster's answer",
    message({ From: "postmaster@mx.test", Subject: "Re: failure notice" }, FREE_FORM),
    "p@mx.test",
  ],
  [
    "a parcel notice",
    message({ From: "no-reply@shop.test", Subject: "Delivery failed" }, "We could not deliver your parcel."),
    "",
  ],
  ["a null sender", message({}), ""],
])("%s is no bounce", async (_, raw, envelopeFrom) => {
  expect(await parse(raw, envelopeFrom)).toMatchObject({ automated: null, report: null });
});

test.each([
  ["Auto-Submitted", "auto-replied", "auto_reply"],
  ["Subject", "Automatic reply: Plan", "auto_reply"],
  ["Auto-Submitted", "auto-generated", "bulk"],
  ["Precedence", "bulk", "bulk"],
  ["List-Unsubscribe", "<https://one.test/stop>", "bulk"],
  ["Auto-Submitted", "no", null],
  ["Subject", "Auto: for sale", null],
])("%s: %s", async (name, value, automated) => {
  expect((await parse(message({ [name]: value }))).automated).toBe(automated);
});
