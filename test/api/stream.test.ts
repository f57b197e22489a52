import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { openEventStream } from "../support/event-stream.js";
import { DESK, message, smtpSession, startMailWorld } from "../support/mail.js";
import { temporaryFolder } from "../support/store.js";
import { DAY, onPostgres, refusal, SECOND, test, times } from "../support/world.js";

test("the stream pages from a cursor that is never null, and has handoffs or one address only when asked", async () => {
  const { world, agent, owner, receive } = await startMailWorld();
  const start = await agent.readStream();
  expect(start).toEqual({ data: [], next_cursor: expect.any(String) });
  const other = await agent.claimAddress({ local: "other" });
  const ids = [
    (await receive(message())).id,
    (await owner.sendHandoff({ to: "agent", summary: "x" })).id,
    (await receive(message(), { to: [other.address] })).id,
  ];
  const read = async (input = {}) =>
    (await agent.readStream({ cursor: start.next_cursor, ...input })).data.map(({ data }) => data.object_id);

  expect([await read(), await read({ handoffs: true }), await read({ address: DESK })]).toEqual([
    [ids[0], ids[2]],
    ids,
    [ids[0]],
  ]);
  const first = await agent.readStream({ limit: 1 });
  expect((await agent.readStream({ cursor: first.next_cursor, handoffs: true })).data[0]).toMatchObject({
    type: "handoff.received",
    data: { address_id: null },
  });
  expect(await read({ cursor: "now" })).toEqual([]);
  expect((await (await world.lane("bystander")).readStream({ handoffs: true })).data).toEqual([]);
});

test("a long poll ends with the first event, or empty when its time is up, or when the server stops", async () => {
  const { world, agent, receive } = await startMailWorld();
  const waiting = agent.readStream({ wait: 30 });
  const { id } = await receive(message());
  const { data, next_cursor: cursor } = await waiting;
  expect(data).toMatchObject([{ data: { object_id: id } }]);

  const timedOut = agent.readStream({ cursor, wait: 17 });
  await world.clock.timerSetFor(17 * SECOND);
  world.clock.advance(17 * SECOND);
  expect(await timedOut).toEqual({ data: [], next_cursor: cursor });

  const interrupted = agent.readStream({ cursor, wait: 19 });
  await world.clock.timerSetFor(19 * SECOND);
  await world.restart();
  expect(await interrupted).toEqual({ data: [], next_cursor: cursor });
});

test("while writers race, a polling reader and one that keeps reconnecting each see every event once, in one order", async () => {
  const { world, agent, owner } = await startMailWorld({}, { plan: "unlimited" });
  const total = 120;
  async function poll() {
    const seen: string[] = [];
    for (let cursor: string | undefined; seen.length < total; ) {
      const page = await agent.readStream({ cursor, wait: 30, handoffs: true, limit: 7 });
      seen.push(...page.data.map(({ data }) => data.object_id));
      cursor = page.next_cursor;
    }
    return seen;
  }
  async function listen() {
    const seen: string[] = [];
    for (let headers = {}; seen.length < total; ) {
      const stream = await openEventStream(`${world.server.url}/v1/stream?handoffs=true`, agent.key, headers);
      for (let count = 0; count < 20; count++) {
        const event = await stream.next();
        seen.push(event?.data.data.object_id);
        headers = { "last-event-id": event?.id };
      }
      stream.close();
    }
    return seen;
  }
  const writers = times(6, async () => {
    const smtp = await smtpSession(world.server.smtpPort as number);
    for (let round = 0; round < 10; round++)
      await Promise.all([smtp.send(message()), owner.sendHandoff({ to: "agent", summary: "x" })]);
  });

  const [polled, heard] = await Promise.all([poll(), listen(), writers]);
  expect(new Set(polled).size).toBe(total);
  expect(heard).toEqual(polled);
});

test("an open stream ends when its key is revoked", async () => {
  const { world, agent, owner } = await startMailWorld();
  const stream = await openEventStream(`${world.server.url}/v1/stream`, agent.key);
  await owner.revokeKey({ id: agent.keyId });
  expect(await stream.next()).toMatchObject({ event: "error", data: { error: { code: "unauthorized" } } });
  expect(await stream.next()).toBeUndefined();
});

test("a cursor expires only if an event after it has been pruned", async () => {
  const { world, agent, receive } = await startMailWorld();
  const behind = (await agent.readStream()).next_cursor;
  await receive(message());
  const upToDate = (await agent.readStream()).next_cursor;
  await world.pass(31 * DAY);
  expect(await agent.readStream({ cursor: upToDate })).toMatchObject({ data: [] });
  const { id } = await receive(message());

  expect(await refusal(agent.readStream({ cursor: behind }))).toMatchObject({ status: 410, code: "cursor_expired" });
  expect(
    (await openEventStream(`${world.server.url}/v1/stream`, agent.key, { "last-event-id": behind })).response.status,
  ).toBe(410);
  for (const cursor of [upToDate, undefined])
    expect((await agent.readStream({ cursor })).data).toMatchObject([{ data: { object_id: id } }]);
});

test("a cursor from after a restored backup is refused, also once new events have taken its place", async ({
  skip,
}) => {
  if (onPostgres) skip("`wakelane backup` is for SQLite");
  const { world, agent, receive } = await startMailWorld();
  const restored = temporaryFolder();
  await world.operator.backUp(join(restored, "wakelane.db"));
  cpSync(join(world.env.WAKELANE_DATA as string, "master.key"), join(restored, "master.key"));
  await receive(message());
  const { next_cursor: cursor } = await agent.readStream();

  await world.restart({ WAKELANE_DATA: restored });
  expect(await refusal(agent.readStream({ cursor }))).toMatchObject({ status: 410 });
  await receive(message());
  await receive(message());
  expect(await refusal(agent.readStream({ cursor }))).toMatchObject({ status: 410 });
});
