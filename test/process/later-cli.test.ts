import { expect } from "vitest";
import { wakelane } from "../support/cli.js";
import { message } from "../support/mail.js";
import { startSendingWorld } from "../support/relay.js";
import { DAY, test } from "../support/world.js";
import { complaint, shown } from "./commands.js";

/** Tokyo has no daylight saving, so this is true on any day. */
const DATE = new Date(Date.now() + 10 * DAY).toISOString().slice(0, 10);
const AT = ["--at", `${DATE} 09:00`];
const UNDERSTOOD = `day ${DATE} 09:00 +09:00`;

async function startInTokyo(policy: Parameters<typeof startSendingWorld>[0] = {}) {
  const setting = await startSendingWorld(policy, { at: Date.now() });
  const env = { WAKELANE_URL: setting.world.server.url, TZ: "Asia/Tokyo" };
  const as = ({ key }: { key: string }) => ({ ...env, WAKELANE_KEY: key });
  return { ...setting, asOwner: as(setting.owner), asAgent: as(setting.agent) };
}

function idIn(text: string, prefix: string) {
  return new RegExp(`${prefix}_\\w+`).exec(text)?.[0] ?? "";
}

test("a handoff is set for a local time, listed and called off", async () => {
  const { owner, asAgent } = await startInTokyo();
  const sent = await shown(["send", "owner", "Renew the domain", ...AT], asAgent);
  const id = idIn(sent, "note");
  expect((await owner.listLater({})).data).toMatchObject([{ id, at: `${DATE}T00:00:00.000Z` }]);

  expect(sent).toContain(UNDERSTOOD);
  for (const command of [["later"], ["inbox", id], ["why", id], ["later", "cancel", id]])
    expect(await shown(command, asAgent)).toContain(UNDERSTOOD);
  expect(await complaint(["send", "owner", "Again", "--in", "3d", ...AT], asAgent)).toContain("both --in and --at");
  expect((await owner.listLater({})).data).toEqual([]);
});

test("a reminder that is sent twice is one, and --wait gets the result that is sent to nobody", async () => {
  const { world, agent, asAgent } = await startInTokyo();
  const { lane } = await agent.whoami({});
  const send = ["send", lane, "Check the build", "--in", "2h", "--idempotency-key", "once"];
  const id = idIn(await shown(send, asAgent), "note");
  await world.pass(DAY / 2);

  expect(await shown(["close", id, "--result", "It is green"], asAgent)).toContain("is sent to nobody");
  expect(await wakelane([...send, "--wait"], asAgent)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("It is green"),
  });
});

test("mail is snoozed and brought back, and an approved reply keeps its time and its follow-up", async () => {
  const { owner, receive, asOwner, asAgent } = await startInTokyo({ outbound: "ask" });
  const { id } = await receive(message());
  expect(await shown(["snooze", id, ...AT], asAgent)).toContain(UNDERSTOOD);
  expect(await shown(["later", "cancel", id], asOwner)).toContain("is back in the inbox");

  const sent = await shown(["mail", "reply", id, "--text", "Yes", ...AT, "--follow-up-in", "2h"], asAgent);
  expect(sent).toContain(UNDERSTOOD);
  expect(sent).toContain(`${DATE} 11:00 +09:00, the lane gets a follow-up`);
  const approval = (await owner.listApprovals({})).data[0]?.id ?? "";
  expect(await shown(["approvals", "show", approval], asOwner)).toContain(UNDERSTOOD);
  expect(await shown(["approvals", "approve", approval], asOwner)).toMatch(/will leave on \w+ \S+ 09:00 \+09:00\.\n$/);
});
