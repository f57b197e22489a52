import { expect } from "vitest";
import { startReceiver } from "../support/receiver.js";
import { inStore } from "../support/store.js";
import { DAY, MINUTE, onPostgres, refusal, SECOND, START, startWorld, test, type World } from "../support/world.js";

async function failingLane(quiet_seconds = 0) {
  const world = await startWorld();
  const lane = await world.lane("a", { quiet_seconds });
  world.receiver.status = 503;
  return {
    world,
    lane,
    receiver: world.receiver,
    send: (summary: string) => world.owner.sendHandoff({ to: "a", summary }),
  };
}

async function passAllRetries(world: World) {
  for (const minutes of [1, 3, 6]) await world.pass(minutes * MINUTE);
}

test("a failed call is retried 1, 3 and 6 minutes after the attempt before, with one batch_id and new timestamps", async () => {
  const { world, lane, receiver, send } = await failingLane();
  const { id } = await send("1");
  for (const [calls, minutes] of [1, 3, 6].entries()) {
    await world.pass(minutes * MINUTE - 1);
    expect(receiver.calls).toHaveLength(calls + 1);
    await world.pass(1);
  }
  await world.pass(DAY);

  const at = [0, 1, 4, 10].map((minutes) => START + minutes * MINUTE);
  expect(receiver.calls.map(({ headers }) => Number(headers["x-memoshelf-timestamp"]) * SECOND)).toEqual(at);
  expect(await world.wakes("a")).toEqual(
    at.map((time, index) => ({
      batch_id: receiver.calls[index]?.body.batch_id,
      lane: "a",
      attempt: index + 1,
      outcome: "failed",
      http_status: 503,
      error: "The receiver answered 503 Service Unavailable.",
      duration_ms: 0,
      handoff_ids: [id],
      kind: "webhook",
      exit_code: null,
      count: 1,
      mail_ids: [],
      approval_ids: [],
      test: false,
      ...(index === 3 && { can_retry: true }),
      at: new Date(time).toISOString(),
      next_attempt_at: index < 3 ? new Date(at[index + 1] as number).toISOString() : null,
    })),
  );
  expect(new Set(receiver.calls.map(({ body }) => body.batch_id)).size).toBe(1);
  expect((await lane.listHandoffs()).data).toMatchObject([{ id, status: "open" }]);
  expect(await lane.getUsage()).toMatchObject({ wakes: 1 });
});

test("a retry drops what was closed, gains nothing, delays no newer batch, and is skipped once all is closed", async () => {
  const { world, lane, receiver, send } = await failingLane(10);
  receiver.respond = ({ body, response }) => void response.writeHead(body.summary.startsWith("bad") ? 500 : 200).end();
  await send("first");
  const [one, two] = [await send("bad 1"), await send("bad 2")];
  await world.pass(10 * SECOND);
  await lane.closeHandoff({ id: one.id });
  await send("newer");
  await world.pass(10 * SECOND);
  await world.pass(50 * SECOND);
  await lane.closeHandoff({ id: two.id });
  await world.pass(3 * MINUTE);

  expect(receiver.batches()).toEqual([["first"], ["bad 1", "bad 2"], ["newer"], ["bad 2"]]);
  expect((await world.wakes()).at(-1)).toMatchObject({ outcome: "skipped", attempt: 3, handoff_ids: [two.id] });
});

test("the owner gets one note when a lane's wakes fail for good, and another only after they have worked again", async () => {
  const { world, receiver, send } = await failingLane();
  const notes = async () => (await world.owner.listHandoffs()).data;
  await send("1");
  await send("2");
  await passAllRetries(world);
  expect(await notes()).toMatchObject([{ from: "wakelane", summary: 'Wakes for the lane "a" are failing' }]);

  await world.owner.closeHandoff({ id: (await notes())[0]?.id as string });
  await send("3");
  await passAllRetries(world);
  expect(await notes()).toEqual([]);

  receiver.status = 200;
  await send("4");
  await world.settle();
  expect(await world.owner.getWakeTarget({ lane: "a" })).toMatchObject({ failing_since: null });
  receiver.status = 500;
  await send("5");
  await passAllRetries(world);
  expect(await notes()).toHaveLength(1);
});

test("a notice that follows a closed one too soon waits for the quiet period, and is not lost", async () => {
  const world = await startWorld({ env: { WAKELANE_WAKE_RETRY_SECONDS: "0" } });
  await world.lane("a", { quiet_seconds: 0 });
  world.receiver.status = 500;
  await world.owner.sendHandoff({ to: "a", summary: "1" });
  await world.settle();
  await world.owner.closeHandoff({ id: (await world.owner.listHandoffs()).data[0]?.id as string });
  await world.owner.setWakeTarget({ lane: "a", url: world.receiver.url });
  await world.pass(119 * SECOND);
  expect((await world.owner.listHandoffs()).data).toHaveLength(0);
  await world.pass(SECOND);
  expect((await world.owner.listHandoffs()).data).toHaveLength(1);
});

test("a failing target on the owner's own lane does not feed on its own notices", async () => {
  const world = await startWorld();
  await world.owner.setWakeTarget({ lane: "owner", url: world.receiver.url, quiet_seconds: 0 });
  world.receiver.status = 500;
  await world.owner.sendHandoff({ to: "owner", summary: "1" });
  for (let round = 0; round < 4; round++) await passAllRetries(world);
  expect(world.receiver.calls).toHaveLength(8);
});

test("a manual retry after four failures is attempt 5 of the same batch, and sends no other lane's wakes again", async () => {
  const { world, receiver, send } = await failingLane();
  await world.lane("b", {});
  await send("for a");
  await world.owner.sendHandoff({ to: "b", summary: "for b" });
  await passAllRetries(world);
  const batch_id = (await world.wakes("a"))[0]?.batch_id as string;

  await world.owner.retryWake({ batch_id });
  await world.pass(DAY);
  receiver.status = 200;
  expect(await world.owner.retryWake({ batch_id })).toEqual({ batch_id, attempt: 6 });
  await world.settle();
  expect((await world.wakes("a")).slice(4)).toMatchObject([
    { batch_id, attempt: 5, outcome: "failed", next_attempt_at: null },
    { batch_id, attempt: 6, outcome: "delivered" },
  ]);
  expect(receiver.batches().slice(8)).toEqual([["for a"], ["for a"]]);
  expect(await world.owner.getUsage()).toMatchObject({ wakes: 2 });
  expect(await refusal(world.owner.retryWake({ batch_id }))).toMatchObject({ status: 409, code: "nothing_to_retry" });
});

test("a manual retry brings a waiting retry forward, but never doubles a call in flight", async () => {
  const { world, receiver, send } = await failingLane();
  await send("1");
  await world.settle();
  const batch_id = receiver.calls[0]?.body.batch_id;
  receiver.respond = () => {};
  await world.owner.retryWake({ batch_id });
  const inFlight = await receiver.call(2);
  expect(await refusal(world.owner.retryWake({ batch_id }))).toMatchObject({ status: 409, code: "call_in_flight" });
  inFlight.response.end();
  await world.pass(DAY);
  expect(receiver.calls).toHaveLength(2);
});

test("after the target is changed, the waiting retry goes to the new URL only", async () => {
  const { world, receiver, send } = await failingLane();
  const replacement = await startReceiver();
  await send("1");
  await world.settle();
  await world.owner.setWakeTarget({ lane: "a", url: replacement.url });
  await passAllRetries(world);
  expect(receiver.calls).toHaveLength(1);
  expect(replacement.calls.map(({ body }) => body.batch_id)).toEqual([receiver.calls[0]?.body.batch_id]);
});

test("after the target is deleted nothing is called, and a new target is woken for what was missed", async () => {
  const { world, receiver, send } = await failingLane(10);
  await send("retrying");
  await send("held");
  await world.settle();
  await world.owner.deleteWakeTarget({ lane: "a" });
  await passAllRetries(world);
  expect(receiver.calls).toHaveLength(1);

  receiver.status = 200;
  await world.owner.setWakeTarget({ lane: "a", url: receiver.url });
  await world.settle();
  expect(receiver.batches()).toEqual([["retrying"], ["retrying", "held"]]);
});

/** Makes the store refuse to log a delivered attempt, until the returned function is called. */
async function breakRecording({ env }: World) {
  const [breaking, mending] = onPostgres
    ? [
        "ALTER TABLE attempts ADD CONSTRAINT broken CHECK (outcome <> 'delivered')",
        "ALTER TABLE attempts DROP CONSTRAINT broken",
      ]
    : [
        "CREATE TRIGGER broken BEFORE INSERT ON attempts WHEN new.outcome = 'delivered' BEGIN SELECT raise(ABORT, 'broken'); END",
        "DROP TRIGGER broken",
      ];
  await inStore(env, breaking);
  return () => inStore(env, mending);
}

test("a result that cannot be written is kept and written later, without a second call", async () => {
  const world = await startWorld();
  await world.lane("a", {});
  const mend = await breakRecording(world);
  await world.owner.sendHandoff({ to: "a", summary: "1" });
  await world.pass(MINUTE);
  expect(await world.wakes()).toEqual([]);
  await mend();
  await world.pass(MINUTE);
  expect(await world.wakes()).toMatchObject([{ attempt: 1, outcome: "delivered" }]);
  expect(world.receiver.calls).toHaveLength(1);
});

test("if a result can never be written, the attempts still come to an end", async () => {
  const world = await startWorld();
  await world.lane("a", {});
  await breakRecording(world);
  await world.owner.sendHandoff({ to: "a", summary: "1" });
  for (let step = 0; step < 400; step++) await world.pass(10 * MINUTE);
  expect(world.receiver.calls).toHaveLength(9);
  expect((await world.wakes()).at(-1)).toMatchObject({ attempt: 9, outcome: "failed", next_attempt_at: null });
});

test("a target saved during a batch's last attempt is still woken for its handoffs", async () => {
  const { world, receiver, send } = await failingLane();
  const replacement = await startReceiver();
  await send("1");
  for (const minutes of [1, 3]) await world.pass(minutes * MINUTE);
  receiver.respond = () => {};
  world.clock.advance(6 * MINUTE);
  const last = await receiver.call(4);
  await world.owner.setWakeTarget({ lane: "a", url: replacement.url });
  last.response.writeHead(500).end();
  await world.settle();
  expect(replacement.batches()).toEqual([["1"]]);
  expect((await world.owner.listHandoffs()).data).toEqual([]);
});
