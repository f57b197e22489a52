import { expect } from "vitest";
import { DAY, MINUTE, SECOND } from "../../src/platform/time.js";
import { addBacklog, shapeBacklog } from "../support/backlog.js";
import { DESK, message, startMailWorld } from "../support/mail.js";
import { closeAll, notesToOwner, runnerOf } from "../support/runs.js";
import { inStore, test } from "../support/store.js";
import { refusal, START, times } from "../support/world.js";

async function withRunner() {
  const mail = await startMailWorld({ outbound: "ask" });
  const hand = (summary = "Work") => mail.owner.sendHandoff({ to: "agent", summary });
  return { ...mail, ...runnerOf(mail.agent), hand };
}

test("a waiting runner gets a run when work lands, and the run is in the delivery log", async () => {
  const { world, agent, start, hand } = await withRunner();
  expect(await start()).toBeNull();

  const waiting = start({ wait: 20 });
  await world.clock.timerSetFor(20 * SECOND);
  const { id } = await hand();
  const run = await waiting;
  await agent.closeHandoff({ id });
  await world.pass(3 * SECOND);
  await agent.finishRun({ id: run?.id as string, exit_code: 0 });

  expect(run).toMatchObject({ lane: "agent", work: { handoffs: { count: 1, ids: [id] }, mail: { count: 0 } } });
  expect(await world.wakes("agent")).toMatchObject([
    {
      batch_id: run?.id,
      kind: "run",
      outcome: "delivered",
      exit_code: 0,
      http_status: null,
      duration_ms: 3000,
      handoff_ids: [id],
    },
  ]);
  expect(await agent.getUsage()).toMatchObject({ wakes: 0 });
});

test("of runners that race, one gets the lane, and it gets the same run if it must ask again", async () => {
  const { start, hand } = await withRunner();
  await hand();

  const runs = (await times(8, () => start())).filter((run) => run !== null);
  expect(runs).toHaveLength(1);
  expect(await start({ id: runs[0]?.id })).toEqual(runs[0]);
});

test("a hundred mails that land during one run cause one more", async () => {
  const { agent, run, hand, send } = await withRunner();
  const { id } = await hand();

  await run(async () => {
    for (let count = 0; count < 100; count++) await send(message());
    await agent.closeHandoff({ id });
  });

  expect(await run(() => closeAll(agent))).toMatchObject({
    mail: { count: 100, ids: expect.toSatisfy((ids) => ids.length === 20) },
  });
  expect(await run()).toBeNull();
});

test.for([
  [{ exit_code: 0 }, "exited with 0, but left work open"],
  [{ exit_code: 3 }, "exited with 3"],
  [{ exit_code: 143, ended: "timed_out" }, "time limit"],
] as const)(
  "a run that ends as %j and closes nothing is tried three more times, with backoff, and then the owner gets one note",
  async ([ending, cause]) => {
    const { world, owner, run, hand } = await withRunner();
    const { id } = await hand();

    for (const wait of [MINUTE, 3 * MINUTE, 6 * MINUTE, DAY]) {
      expect(await run(undefined, ending)).not.toBeNull();
      await world.pass(wait - 1);
      expect(await run()).toBeNull();
      await world.pass(1);
    }

    expect(await run()).toBeNull();
    expect(await world.wakes("agent")).toMatchObject(
      [1, 2, 3, 4].map((attempt) => ({
        attempt,
        outcome: "failed",
        exit_code: ending.exit_code,
        error: expect.stringContaining(cause),
      })),
    );
    expect(await notesToOwner(owner)).toEqual([expect.stringContaining("not getting its work done")]);
    const next = await hand("More");
    expect((await run())?.handoffs.ids, "a later run hears of it too").toEqual([id, next.id]);
  },
);

test("a waiting runner is given a retry when its backoff ends", async () => {
  const { world, run, start, hand } = await withRunner();
  await hand();
  await run();
  await world.pass(13 * SECOND);

  const waiting = start({ wait: 200 });
  await world.clock.timerSetFor(200 * SECOND);
  world.clock.advance(47 * SECOND);
  expect(await waiting).not.toBeNull();
});

test.for(["the owner", "another lane", "another lane, in a new thread", "an approval"])(
  "work that waits for %s is not run again until the answer lands",
  async (whom) => {
    const { world, owner, agent, run, hand } = await withRunner();
    await world.lane("other");
    const { id, thread_id } = await hand();
    let ask = { id: "" };

    await run(async () => {
      await agent.claimHandoff({ id });
      ask =
        whom === "an approval"
          ? await agent.requestApproval({ address: DESK, summary: "May I?" })
          : await agent.sendHandoff({
              to: whom === "the owner" ? "owner" : "other",
              summary: "Help",
              thread_id: whom.includes("new") ? null : thread_id,
            });
    });
    await world.pass((whom.includes("lane") ? DAY : 7 * DAY) - 1);
    expect(await run()).toBeNull();
    expect(await world.wakes("agent")).toMatchObject([{ outcome: "delivered" }]);
    expect(await owner.explain({ id })).toMatchObject({ state: "waiting", why: expect.stringContaining(ask.id) });

    await (whom === "an approval" ? owner.approve({ id: ask.id }) : owner.closeHandoff({ id: ask.id, result: "Yes" }));
    expect((await run(() => closeAll(agent)))?.handoffs.ids).toContain(id);
    expect(await run()).toBeNull();
  },
);

test("a mail whose reply awaits approval is waiting, and the mail beside it is not", async () => {
  const { world, agent, run, receive } = await withRunner();
  const [answered, ignored] = [await receive(message()), await receive(message())];

  await run(() => agent.sendMessage({ reply_to: answered.id, to: DESK, text: "Yes" }));

  expect(await world.wakes("agent")).toMatchObject([{ error: expect.stringContaining("left work open") }]);
  expect([(await agent.explain(pick(answered))).state, (await agent.explain(pick(ignored))).state]).toEqual([
    "waiting",
    "runs_failing",
  ]);
});

const pick = ({ id }: { id: string }) => ({ id });

test("work stops waiting when its ask is closed without an answer, and a question asked back never counts as waiting", async () => {
  const { world, agent, run, hand } = await withRunner();
  const other = await world.lane("other");
  const { id, thread_id } = await hand();
  let ask = { id: "" };
  await run(async () => {
    ask = await agent.sendHandoff({ to: "other", summary: "Help", thread_id });
  });

  const question = await other.sendHandoff({ to: "agent", summary: "With what?", thread_id });
  await run();
  expect(await agent.explain(pick(question))).toMatchObject({ state: "runs_failing" });
  await agent.closeHandoff(pick(question));

  await other.closeHandoff(pick(ask));
  expect((await run())?.handoffs.ids).toEqual([id]);
});

test("an answer that lands before the asking run has ended is no failure", async () => {
  const { world, owner, agent, run, hand } = await withRunner();
  const { thread_id } = await hand();

  await run(async () =>
    owner.closeHandoff({ id: (await agent.sendHandoff({ to: "owner", summary: "?", thread_id })).id, result: "Yes" }),
  );

  expect(await world.wakes("agent")).toMatchObject([{ outcome: "delivered" }]);
  expect(await run()).toMatchObject({ handoffs: { count: 2 } });
});

test("a backlog that takes many runs is worked through without a failure", async () => {
  const { world, agent, run, hand } = await withRunner();
  await times(6, () => hand());
  const closeOne = async () => agent.closeHandoff(pick((await agent.whatHappenedLast()).open_handoffs[0] as never));

  while (await run(closeOne));
  expect((await world.wakes("agent")).map(({ count, outcome }) => `${count} ${outcome}`)).toEqual(
    [6, 5, 4, 3, 2, 1].map((count) => `${count} delivered`),
  );
});

test("when a runner dies in a run, another takes the lane once the lease ends, with the claims that the first held", async () => {
  const { world, agent, start, hand } = await withRunner();
  const { id } = await hand();
  const dead = { id: (await start())?.id as string };
  await agent.claimHandoff({ id });
  await world.pass(20 * SECOND);
  await agent.renewRun(dead);

  await world.pass(30 * SECOND - 1);
  expect(await start()).toBeNull();
  await world.pass(1);
  expect((await start())?.work.handoffs.ids).toEqual([id]);

  await agent.claimHandoff({ id });
  for (const late of [() => agent.renewRun(dead), () => agent.finishRun(dead)])
    expect(await refusal(late())).toMatchObject({ code: "run_over" });
  expect(await world.wakes("agent")).toMatchObject([
    { outcome: "failed", error: expect.stringContaining("lease ran out") },
  ]);
});

test("the cap on runs an hour holds across a restart, and lets go as the hour moves on", async () => {
  const { world, agent, run, hand } = await withRunner();
  const work = () => run(() => closeAll(agent), {}, { max_per_hour: 2 });
  for (let count = 0; count < 2; count++) {
    await hand();
    await work();
    await world.pass(10 * MINUTE);
  }
  const { id } = await hand();
  await world.restart();

  expect(await work()).toBeNull();
  expect(await agent.explain({ id })).toMatchObject({
    state: "runs_capped",
    why: expect.stringContaining("09:00:00Z"),
  });
  expect((await world.owner.listLaneStates()).data.at(-1)).toMatchObject({
    state: "quiet",
    detail: expect.stringContaining("09:00:00Z"),
  });
  await world.pass(40 * MINUTE);
  expect(await work()).not.toBeNull();
});

test("work that another key has claimed starts no run until that claim runs out", async () => {
  const { world, owner, run, hand } = await withRunner();
  const elsewhere = world.clientFor((await owner.createKey({ lane: "agent" })).key);
  await elsewhere.claimHandoff(pick(await hand()));

  expect(await run()).toBeNull();
  await world.pass(5 * MINUTE);
  expect(await run()).not.toBeNull();
});

test("an agent whose asks are all closed unanswered is not run for ever", async () => {
  const { owner, agent, run, hand } = await withRunner();
  await hand();

  let runs = 0;
  for (
    let ask = { id: "" };
    await run(async () => {
      ask = await agent.sendHandoff({ to: "owner", summary: "?" });
    });
    runs++
  )
    await owner.closeHandoff(pick(ask));

  expect([runs, await notesToOwner(owner)]).toEqual([4, [expect.stringContaining("not getting its work done")]]);
});

/** Far more is due than one run holds, and than one step of its verdict reaches. */
async function withBacklog() {
  const runner = await withRunner();
  const { world, agent, start } = runner;
  await world.lane("small");
  await agent.claimAddress({ local: "side" });
  await start();
  await addBacklog(world.env, 300, START);
  await shapeBacklog(world.env, 300, START, "all due");
  async function tally() {
    await world.settle();
    const rows = await inStore(
      world.env,
      "SELECT state, tries, count(*) AS count FROM items WHERE closed_at IS NULL AND sender <> 'wakelane' GROUP BY state, tries",
    );
    return Object.fromEntries(rows.map(({ state, tries, count }) => [`${state} after ${tries}`, Number(count)]));
  }
  return { ...runner, tally };
}

test("a run holds a hundred items of a backlog, and is told how many are unclaimed in all", async () => {
  const { world, owner, agent, start, tally } = await withBacklog();
  await world.clientFor((await owner.createKey({ lane: "agent" })).key).claimHandoff({ id: "note_10000001" });

  const run = await start();

  expect(run?.work).toMatchObject({ handoffs: { count: 299 }, mail: { count: 300 }, decisions: { count: 0 } });
  expect([run?.work.handoffs.ids[0], run?.work.mail.ids[0]]).toEqual(["note_10000002", "dlv_10000001"]);
  expect(await tally()).toEqual({ "claimed after 0": 101, "due after 0": 499 });
  await agent.finishRun({ id: run?.id as string, ended: "stopped" });
  expect(await tally()).toEqual({ "claimed after 0": 1, "due after 0": 599 });
  expect(await world.wakes("agent")).toContainEqual(expect.objectContaining({ batch_id: run?.id, count: 599 }));
});

test("a broken command is run four times for a backlog of any size, and a restart gives all of it another try", async () => {
  const { world, owner, run, start, tally } = await withBacklog();

  for (const [index, wait] of [MINUTE, 3 * MINUTE, 6 * MINUTE].entries()) {
    expect(await run(undefined, { exit_code: 1 })).not.toBeNull();
    expect(await run()).toBeNull();
    expect(await tally()).toEqual({ [`later after ${index + 1}`]: 600 });
    await world.pass(wait);
  }
  await run(undefined, { exit_code: 1 });
  await world.restart();

  expect(await tally()).toEqual({ "stalled after 3": 600 });
  expect(await notesToOwner(owner)).toEqual([expect.stringContaining("not getting its work done")]);
  await start({ catch_up: true });
  expect(await tally()).toEqual({ "claimed after 3": 100, "due after 3": 500 });
});

test("a lost run costs its backlog one try, and what landed during it none", async () => {
  const { world, start, hand, tally } = await withBacklog();
  await start();
  await hand();

  await world.pass(30 * SECOND);

  expect(await tally()).toEqual({ "due after 1": 600, "due after 0": 1 });
});

test("a run that closes work which it does not hold has made progress", async () => {
  const { agent, run, tally } = await withBacklog();

  await run(() => agent.closeDelivery({ id: "dlv_10000300" }));

  expect(await tally()).toEqual({ "due after 0": 599 });
});

test("a run that stops to ask leaves its whole backlog waiting for the answer", async () => {
  const { owner, agent, run, tally } = await withBacklog();
  let ask = { id: "" };

  await run(async () => {
    ask = await agent.requestApproval({ summary: "May I go on?" });
  });

  expect(await tally()).toEqual({ "waiting after 0": 600 });
  await owner.approve(pick(ask));
  expect(await tally()).toEqual({ "due after 0": 601 });
});
