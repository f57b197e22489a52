import { expect, test } from "vitest";
import { message, multipart, parse, parseHtml, part } from "./mail.js";

const replyTo = async (body: string, Subject = "Re: Plan") => (await parse(message({ Subject }, body))).replyText;
const OUTLOOK = "From: Bo <bo@one.test>\nSent: 3 March 2026 10:00\nTo: Ann\nSubject: Plan\n\nOld";

test.each([
  "On Tue, 3 Mar 2026 at 10:00, Bo <bo@one.test> wrote:\n> Old",
  "On Tue, 3 Mar 2026 at 10:00, Bo <\nbo@one.test> wrote:\n\n> Old",
  "On Tuesday, 3 March 2026, 10:00, Bo wrote:\n\nOld",
  "Am 03.03.2026 um 10:00 schrieb Bo:\n> Old",
  "Le 3 mars 2026 à 10:00, Bo a écrit :\n> Old",
  "2026年3月3日(火) 10:00 Bo <bo@one.test>:\n> Old",
  "-----Original Message-----\nOld",
  `________________\n${OUTLOOK}`,
  "Von: Bo\nGesendet: 3. März 2026\nAn: Ann\nBetreff: Plan\n\nOld",
])("history goes: %j", async (history) => {
  expect(await replyTo(`Yes\n\n${history}`)).toBe("Yes");
});

test.each([
  '<div class="gmail_quote"><div>On 3 Mar 2026, Bo wrote:<br></div><blockquote><p>Old</p><p>Older</p></blockquote></div>',
  "<hr><div><b>From:</b> Bo<br><b>Sent:</b> 3 March 2026<br><b>Subject:</b> Plan</div><p>Old</p>",
])("history goes from HTML: %s", async (history) => {
  expect((await parseHtml(`<div>Yes</div>${history}`, { Subject: "Re: Plan" })).replyText).toBe("Yes");
});

test("answers between quotes stay", async () => {
  expect(await replyTo("Bo wrote:\n> Red?\nNo\n\n> Blue?\n\nYes")).toBe("No\n\nYes");
});

test.each([
  ["Re: Plan", `See\n\n---------- Forwarded message ---------\n${OUTLOOK}\n> Older`],
  ["Re: Plan", "See\n\n> Begin forwarded message:\n>\n> Old"],
  ["FW: Plan", `See\n\n${OUTLOOK}`],
  ["For you", `See\n\n${OUTLOOK}`],
  ["Re: Plan", "> Only a quote"],
  ["Help", "I ran\n> npm test\nand it failed"],
])("nothing goes from %s: %j", async (subject, body) => {
  expect(await replyTo(body, subject)).toBe(body);
});

test("a message carried inline stays, even below history", async () => {
  const parts = [part("text/plain", `Yes\n\n${OUTLOOK}`), part("message/rfc822", message({}, "Carried"))];
  const { replyText } = await parse(multipart("mixed", parts, { Subject: "Re: Plan" }));
  expect(replyText).toMatch(/^Yes\n\n-+ Forwarded message .*Carried$/s);
});
