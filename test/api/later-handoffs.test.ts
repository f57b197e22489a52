import { expect } from "vitest";
import { type Client, paginate } from "../../src/client/index.js";
import { DESK, message, startMailWorld } from "../support/mail.js";
import { startMcpWorld } from "../support/mcp.js";
import { closeAll, notesToOwner, runnerOf } from "../support/runs.js";
import { DAY, HOUR, MINUTE, refusal, SECOND, START, startWorld, test, times } from "../support/world.js";

const iso = (at: number) => new Date(at).toISOString();
const inbox = async (client: Client) => (await client.listHandoffs()).data.map(({ summary }) => summary);
const later = async (client: Client) =>
  (await client.listLater()).data.map(({ kind, summary }) => `${kind}: ${summary}`);

async function startTeam(options: Parameters<typeof startWorld>[0] = {}) {
  const world = await startWorld(options);
  const [planner, coder] = [await world.lane("planner"), await world.lane("coder", { quiet_seconds: 0 })];
  return { world, owner: world.owner, planner, coder, wakes: () => world.receiver.batches() };
}

test("a later handoff is in no inbox until its time, across a restart, and then wakes its lane once", async () => {
  const { world, owner, planner, coder, wakes } = await startTeam();
  const sent = await planner.sendHandoff({ to: "coder", summary: "Chase it", deliver_at: "3d" });
  const { id } = sent;
  expect(sent).toMatchObject({ status: "open", deliver_at: iso(START + 3 * DAY) });

  await world.restart();
  await world.pass(3 * DAY - SECOND);
  expect([wakes(), await inbox(coder), (await coder.listNotes()).data, await notesToOwner(owner)]).toEqual([
    [],
    [],
    [],
    [],
  ]);
  expect(await refusal(coder.getHandoff({ id }))).toMatchObject({ status: 404 });
  expect((await owner.listLaneStates({ name: "coder" })).data).toMatchObject([{ open_handoffs: 0, state: "active" }]);
  expect(await planner.explain({ id })).toMatchObject({
    state: "scheduled",
    why: expect.stringContaining("2026-10-19T08:00:00Z"),
  });
  for (const client of [planner, owner])
    expect((await client.listLater()).data).toMatchObject([{ id, kind: "handoff", lane: "planner", to: ["coder"] }]);
  expect(await later(coder)).toEqual([]);

  await world.pass(SECOND);
  expect([wakes(), await inbox(coder), await later(owner)]).toEqual([[["Chase it"]], ["Chase it"], []]);
  expect((await owner.listLaneStates({ name: "coder" })).data).toMatchObject([{ open_handoffs: 1 }]);
  expect((await coder.getHandoff({ id })).timeline.landed_at).toBe(iso(START + 3 * DAY));
  await coder.closeHandoff({ id, result: "Chased" });
  expect(await inbox(planner)).toEqual(["Chased"]);
});

test("a recipient that finds a later handoff in a shared thread cannot take it early", async () => {
  const { planner, coder } = await startTeam();
  const { thread_id } = await planner.sendHandoff({ to: "coder", summary: "Now" });
  const { id } = await planner.sendHandoff({ to: "coder", summary: "Then", thread_id, deliver_at: "1h" });

  for (const early of [
    coder.claimHandoff({ id }),
    coder.closeHandoff({ id }),
    coder.snoozeHandoff({ id, until: "1d" }),
  ].map(refusal))
    expect(await early).toMatchObject({ status: 409, code: "not_due" });
  expect(await refusal(coder.callOff({ id }))).toMatchObject({ status: 404 });
});

test("what is called off never comes, and what has come cannot be called off", async () => {
  const { world, owner, planner, coder, wakes } = await startTeam();
  const send = async (summary: string) => planner.sendHandoff({ to: "coder", summary, deliver_at: "1h" });
  const [bySender, byOwner, deleted, kept] = [await send("A"), await send("B"), await send("C"), await send("D")];

  await planner.callOff({ id: bySender.id });
  await owner.callOff({ id: byOwner.id });
  await owner.deleteThread({ id: deleted.thread_id });
  expect(await later(planner)).toEqual(["handoff: D"]);
  await world.pass(HOUR);

  expect([wakes(), (await coder.listHandoffs({ status: "closed" })).data]).toEqual([[["D"]], []]);
  expect((await owner.listLaneStates({ name: "coder" })).data).toMatchObject([{ open_handoffs: 1 }]);
  for (const { id } of [bySender, kept]) expect(await refusal(planner.callOff({ id }))).toMatchObject({ status: 404 });
});

test("the list is soonest first, and its pages lose nothing that is set for the same moment", async () => {
  const { planner } = await startTeam();
  for (const [summary, deliver_at] of Object.entries({ e: "2d", b: "1d", c: "1d", d: "24h", a: "1min" }))
    await planner.sendHandoff({ to: "coder", summary, deliver_at });

  const listed = [];
  for await (const { summary } of paginate((cursor) => planner.listLater({ cursor, limit: 2 }))) listed.push(summary);

  expect(listed).toEqual(["a", "b", "c", "d", "e"]);
});

test("a time is taken as people and models write it, or the refusal says what is wrong with it", async () => {
  const { planner } = await startTeam();
  const send = (deliver_at: string) => planner.sendHandoff({ to: "coder", summary: "x", deliver_at });
  const NINETY_MINUTES = ["90m", "90 Minutes", " 1h30m\r\n", "in 1 hour and 30 min", "1.5h", "PT1H30M", "\uFEFF+5400s"];
  for (const typed of [...NINETY_MINUTES, "2026-10-16T11:30:00+02:00", "2026-10-16 09:30z"])
    expect((await send(typed)).deliver_at, typed).toBe(iso(START + 90 * MINUTE));

  for (const [typed, cause] of Object.entries({
    "2027-01-05 09:00": "ambiguous without a time of day and an offset",
    "2027-01-05": "ambiguous without a time of day and an offset",
    "3": "ambiguous: give the wait in",
    "3M": "ambiguous: give the wait in",
    "2 months": "ambiguous: give the wait in",
    P1M: "must be a wait",
    "-3d": "must be a wait",
    "2027-02-30T09:00:00Z": "must be a wait",
    "2025-10-19T08:00:00Z": "is in the past: it is now 2026-10-16T08:00:00Z",
    "367d": "within a year",
  }))
    expect(await refusal(send(typed)), typed).toMatchObject({ status: 400, message: expect.stringContaining(cause) });
});

test("a time that has only just passed is now, and a repeat of a wait is the same handoff", async () => {
  const { world, planner, coder } = await startTeam();
  await planner.sendHandoff({ to: "coder", summary: "Now", deliver_at: iso(START - MINUTE) });
  const send = () => planner.sendHandoff({ to: "coder", summary: "Then", deliver_at: "1h" }, { idempotencyKey: "k" });
  const first = await send();
  await world.pass(MINUTE);

  expect([await send(), await inbox(coder), await later(planner)]).toEqual([first, ["Now"], ["handoff: Then"]]);
});

test("a named time stays when the clock is set back", async () => {
  const { world, planner, wakes } = await startTeam();
  await planner.sendHandoff({ to: "coder", summary: "At ten", deliver_at: "2026-10-16T10:00:00Z" });

  await world.pass(-DAY);
  await world.restart();
  await world.pass(DAY + HOUR);
  expect(wakes()).toEqual([]);
  await world.pass(HOUR);
  expect(wakes()).toEqual([["At ten"]]);
});

test("work that asks for later waits for as long, and a lane's own reminder costs one run and no result", async () => {
  const { world, owner, planner } = await startTeam();
  const { run } = runnerOf(planner);
  const work = await owner.sendHandoff({ to: "planner", summary: "Get it paid" });
  let id = "";
  await run(async () => {
    ({ id } = await planner.storeNote({ to: "planner", summary: "Look again", deliver_at: "5d", about: work.id }));
  });

  await world.pass(5 * DAY - SECOND);
  expect([await run(), (await owner.explain({ id: work.id })).why]).toEqual([
    null,
    expect.stringContaining(`its own reminder ${id}`),
  ]);
  await world.pass(SECOND);
  const told = await run(async () => {
    await planner.closeHandoff({ id, result: "It was paid" });
    await planner.closeHandoff({ id: work.id });
  });

  expect([told?.handoffs.ids, await run(), await inbox(planner)]).toEqual([[work.id, id], null, []]);
  expect((await planner.listNotes()).data[0]).toMatchObject({ summary: "It was paid", result_of: id, to: null });
});

test.for(["one thread", "a new thread each"])(
  "a lane that keeps reminding itself in %s is stopped, and the owner told once",
  async (where) => {
    const { world, owner, planner, coder } = await startTeam();
    let thread_id: string | undefined;
    const remind = () => coder.sendHandoff({ to: "coder", summary: "Again", deliver_at: "1d", thread_id });
    let last = await remind();
    for (let count = 1; count <= 20; count++) {
      await world.pass(DAY);
      // An answer in between is part of the loop, and does not start the count again.
      await planner.closeHandoff({
        id: (await coder.sendHandoff({ to: "planner", summary: "News?" })).id,
        result: "None",
      });
      await coder.sendHandoff({ to: "coder", summary: "Nor does a word to itself" });
      for (const { id } of (await coder.listHandoffs()).data) await coder.closeHandoff({ id });
      if (where === "one thread") thread_id = last.thread_id;
      if (count < 20) last = await remind();
    }

    for (const _ of [1, 2]) expect(await refusal(remind())).toMatchObject({ status: 409, code: "hop_limit_reached" });
    expect((await owner.listHandoffs()).data).toMatchObject([
      { summary: expect.stringContaining('"coder" keeps setting reminders'), thread_id: last.thread_id },
    ]);

    await owner.sendHandoff({ to: "coder", summary: "Go on", thread_id: last.thread_id });
    expect((await remind()).hop).toBeLessThan(3);
  },
);

test("reminders about one piece of work are a loop too, though that work is announced after each", async () => {
  const { world, owner, planner } = await startTeam();
  const { id: about } = await owner.sendHandoff({ to: "planner", summary: "Wait for it" });
  const hops: unknown[] = [];
  for (let count = 0; count < 21; count++) {
    await runnerOf(planner).run(async () => {
      for (const { id } of (await planner.listHandoffs()).data.slice(1)) await planner.closeHandoff({ id });
      const reminding = planner.sendHandoff({ to: "planner", summary: "Again", deliver_at: "1d", about });
      hops.push(
        await reminding.then(
          ({ hop }) => hop,
          ({ code }) => code,
        ),
      );
    });
    await world.pass(DAY);
  }

  expect(hops.slice(-2)).toEqual([20, "hop_limit_reached"]);
});

test("the owner's answer starts the count of reminders again", async () => {
  const { world, owner, coder } = await startTeam();
  const remind = () => coder.sendHandoff({ to: "coder", summary: "Again", deliver_at: "1d" });
  await remind();
  await world.pass(DAY);
  expect((await remind()).hop).toBe(2);

  await owner.closeHandoff({ id: (await coder.sendHandoff({ to: "owner", summary: "Go on?" })).id, result: "Yes" });

  expect((await remind()).hop).toBe(1);
});

test.for(["in its thread", "anywhere"])(
  "work that is left open for a reminder %s waits for it, without about",
  async (where) => {
    const { world, owner, planner } = await startTeam();
    const { run } = runnerOf(planner);
    const work = await owner.sendHandoff({ to: "planner", summary: "Chase it in three days" });
    const thread_id = where === "anywhere" ? undefined : work.thread_id;
    await run(() => planner.sendHandoff({ to: "planner", summary: "Chase", deliver_at: "3d", thread_id }));

    await world.pass(3 * DAY - SECOND);
    expect([await run(), await notesToOwner(owner)]).toEqual([null, []]);
    await world.pass(SECOND);
    expect((await run())?.handoffs.count).toBe(2);
  },
);

test("work that waits for an answer waits as much longer as its ask is snoozed", async () => {
  const { world, owner, planner, coder } = await startTeam();
  const { id: about } = await owner.sendHandoff({ to: "planner", summary: "Ship it" });
  const { id } = await planner.sendHandoff({ to: "coder", summary: "Build it", about });

  await coder.snoozeHandoff({ id, until: "2w" });
  await world.pass(14 * DAY);

  expect((await owner.explain({ id: about })).state).toBe("waiting");

  await coder.snoozeHandoff({ id, until: "300d" });
  await owner.callOff({ id });
  await world.pass(DAY);

  expect((await owner.explain({ id: about })).state).not.toBe("waiting");
});

test.for(["has another lane look later", "snoozes a handoff to itself"])(
  "a lane that again and again %s is a loop too",
  async (how) => {
    const { world, owner, planner, coder } = await startTeam();
    async function round() {
      const isAsking = how.includes("another");
      const timing = isAsking ? { to: "coder", deliver_at: "1d" } : { to: "planner" };
      const { id } = await planner.sendHandoff({ summary: "Is it there yet?", ...timing });
      if (!isAsking) await planner.snoozeHandoff({ id, until: "1d" });
      await world.pass(DAY);
      if (isAsking) await coder.closeHandoff({ id, result: "Not yet" });
      await closeAll(planner);
    }
    for (let count = 0; count < 20; count++) await round();

    expect(await refusal(round())).toMatchObject({ code: "hop_limit_reached" });
    expect(await notesToOwner(owner)).toContainEqual(expect.stringContaining('"planner" keeps setting reminders'));
  },
);

test("reminders that do not lead to one another are no loop", async () => {
  const { world, coder } = await startTeam();
  const remind = () => coder.sendHandoff({ to: "coder", summary: "An invoice", deliver_at: "1d" });
  const many = await times(25, remind);
  await world.pass(DAY);
  for (const { id } of many) await coder.closeHandoff({ id });
  await world.pass(2 * HOUR);

  expect([...many, await remind()].map(({ hop }) => hop)).toEqual(Array(26).fill(1));
});

test("snoozed work leaves the inbox, its claim and its run, and wakes its lane when it is back", async () => {
  const { world, owner, planner } = await startTeam();
  const { run } = runnerOf(planner);
  const { id } = await owner.sendHandoff({ to: "planner", summary: "Not yet" });
  await run(async () => {
    const { claim_id } = await planner.claimHandoff({ id });
    expect(await planner.snoozeHandoff({ id, until: "3d" })).toEqual({ id, until: iso(START + 3 * DAY) });
    await planner.claimHandoff({ id, claim_id, lease_seconds: 0 });
  });
  expect(await world.wakes("planner")).toMatchObject([{ outcome: "delivered" }]);
  expect(await refusal(planner.claimHandoff({ id }))).toMatchObject({ code: "not_due" });
  expect((await planner.getHandoff({ id })).timeline.snoozed_until).toBe(iso(START + 3 * DAY));

  await world.pass(3 * DAY - SECOND);
  expect([await run(undefined, {}, { catch_up: true }), await inbox(planner), await notesToOwner(owner)]).toEqual([
    null,
    [],
    [],
  ]);
  expect([(await owner.explain({ id })).state, await later(planner)]).toEqual(["snoozed", ["snooze: Not yet"]]);

  await world.pass(SECOND);
  expect((await run(() => planner.closeHandoff({ id })))?.handoffs.ids).toEqual([id]);
  expect((await owner.listLaneStates({ name: "planner" })).data).toMatchObject([{ open_handoffs: 0 }]);
});

test("a snooze can be moved, called off, or ended by a close, and only by the recipient or the owner", async () => {
  const { world, owner, planner, coder, wakes } = await startTeam();
  const { id } = await planner.sendHandoff({ to: "coder", summary: "Work" });
  await world.settle();
  expect(await refusal(planner.snoozeHandoff({ id, until: "1h" }))).toMatchObject({ code: "not_recipient" });

  await coder.snoozeHandoff({ id, until: "1d" });
  await owner.snoozeHandoff({ id, until: "1h" });
  expect((await coder.listLater()).data).toMatchObject([{ id, at: iso(START + HOUR) }]);
  await world.pass(HOUR);
  expect(wakes()).toHaveLength(2);

  await coder.snoozeHandoff({ id, until: "1d" });
  await coder.callOff({ id });
  await world.settle();
  expect([wakes().length, await inbox(coder)]).toEqual([3, ["Work"]]);

  await coder.snoozeHandoff({ id, until: "1d" });
  await coder.closeHandoff({ id });
  await world.pass(DAY);
  expect([wakes().length, await later(owner), (await coder.listHandoffs({ status: "closed" })).data.length]).toEqual([
    3,
    [],
    1,
  ]);
  expect(await refusal(coder.snoozeHandoff({ id, until: "1h" }))).toMatchObject({ code: "already_closed" });
});

test("a lane that keeps snoozing is stopped, and the owner's snooze starts the count again", async () => {
  const { world, owner, coder, wakes } = await startTeam();
  const { id } = await owner.sendHandoff({ to: "coder", summary: "Tedious" });
  const snooze = () => coder.snoozeHandoff({ id, until: "1h" });
  await world.settle();
  for (let count = 0; count < 20; count++) {
    await snooze();
    await world.pass(HOUR);
  }

  expect(await refusal(snooze())).toMatchObject({ status: 409, code: "snooze_limit_reached" });
  await world.pass(3 * DAY);
  expect([wakes().length, await notesToOwner(owner)]).toEqual([21, ['The lane "coder" keeps snoozing its work']]);

  await owner.snoozeHandoff({ id, until: "1h" });
  await world.pass(HOUR);
  await snooze();
  expect([wakes().length, await notesToOwner(owner)]).toEqual([22, []]);
});

test("snoozed mail is not open, its pending event is dropped, and it is announced again when it is back", async () => {
  const { world, agent, receive, events } = await startMailWorld();
  await agent.createSubscription({ address: DESK, url: world.receiver.url });
  world.receiver.status = 500;
  const { id } = await receive(message({ Subject: "Invoice" }));
  await world.settle();
  const listed = async (open: boolean) => (await agent.listDeliveries({ open })).data.map((mail) => mail.id);

  await agent.snoozeDelivery({ id, until: "1d" });
  world.receiver.status = 200;
  await world.pass(DAY - SECOND);
  expect([
    events().length,
    await listed(true),
    await listed(false),
    (await agent.whatHappenedLast()).open_mail,
  ]).toEqual([1, [], [], []]);
  expect([await later(agent), await notesToOwner(world.owner)]).toEqual([["snooze: Invoice"], []]);

  await world.pass(SECOND);
  expect([events().length, await listed(true), (await agent.whatHappenedLast()).open_mail]).toEqual([2, [id], [id]]);
});

test("snoozed mail goes with its address to another lane, and with its deletion off the list", async () => {
  const { world, owner, agent, receive } = await startMailWorld();
  const other = await world.lane("other");
  const [moved, deleted] = [await receive(message()), await receive(message())];
  for (const { id } of [moved, deleted]) await agent.snoozeDelivery({ id, until: "1d" });

  await owner.deleteDelivery({ id: deleted.id });
  await owner.updateAddress({ id: DESK, lane: "other" });
  await world.pass(DAY);

  expect([(await other.whatHappenedLast()).open_mail, (await agent.whatHappenedLast()).open_mail]).toEqual([
    [moved.id],
    [],
  ]);
  expect(await later(owner)).toEqual([]);
});

test("an alert that the owner has snoozed stays away, and still closes with its cause", async () => {
  const { world, owner, planner } = await startTeam();
  const ask = async () => (await planner.requestApproval({ summary: "May I?" })).id;
  const asked = [await ask()];
  await owner.snoozeHandoff({ id: (await owner.listHandoffs()).data[0]?.id as string, until: "1d" });

  await world.pass(HOUR);
  asked.push(await ask());
  expect([await inbox(owner), (await later(owner)).length]).toEqual([[], 1]);
  for (const id of asked) await owner.approve({ id });
  await world.pass(DAY);
  expect([await inbox(owner), await later(owner)]).toEqual([[], []]);
});

test("a model sets, lists, snoozes and calls off with durations alone", async () => {
  const { world, owner, host } = await startMcpWorld();
  const work = await owner.sendHandoff({ to: "agent", summary: "Work" });

  const reminder = await host.tool("store_note", { to: "agent", summary: "Remember", deliver_at: "2 days" });
  await host.tool("snooze_handoff", { id: work.id, until: "3h" });
  expect(await host.tool("list_later")).toMatchObject({ data: [{ id: work.id }, { id: reminder.id }] });
  await host.tool("call_off", { id: reminder.id });
  await world.pass(2 * DAY);

  expect(await host.tool("what_happened_last")).toMatchObject({ open_handoffs: [{ id: work.id }] });
});
