import { expect } from "vitest";
import type { Arguments, Client } from "../../src/client/index.js";
import { randomHex } from "../../src/platform/ids.js";
import { DESK, message, smtpSession } from "../support/mail.js";
import { notesToOwner } from "../support/runs.js";
import { HOUR, MINUTE, refusal, SECOND, startWorld, test } from "../support/world.js";

/** Plays a loop by hand, through the routes that the real one uses. */
async function take(agent: Client, more: Partial<Arguments<"takeWork">> = {}) {
  const claim_id = more.claim_id ?? `wrk_${randomHex(16)}`;
  const { piece } = await agent.takeWork({ claim_id, ...more });
  return {
    piece,
    claim_id,
    renew: async (wait = 0) => (await agent.renewWork({ claim_id, wait })).stop,
    finish: async (ending: Partial<Arguments<"finishWork">> = {}) =>
      (await agent.finishWork({ claim_id, ...ending })).status,
  };
}

async function startTeam() {
  const world = await startWorld();
  const [planner, coder] = [await world.lane("planner"), await world.lane("coder")];
  const { id } = await planner.sendHandoff({ to: "coder", summary: "Build it", body: "The spec" });
  const stateOf = async (id: string) => (await world.owner.explain({ id })).state;
  return { world, owner: world.owner, planner, coder, id, stateOf };
}

type Team = Awaited<ReturnType<typeof startTeam>>;

test("each piece goes to one claim, oldest first, and a lost answer can be asked for again", async () => {
  const { planner, coder, id, owner } = await startTeam();
  const second = await planner.sendHandoff({ to: "coder", summary: "Test it" });

  const first = await take(coder);
  expect(first.piece).toMatchObject({ type: "handoff", id, body: "The spec", attempt: 1 });
  expect((await take(coder, { claim_id: first.claim_id })).piece).toEqual(first.piece);
  expect((await take(coder)).piece?.id).toBe(second.id);
  expect((await take(coder)).piece).toBeNull();
  expect(await refusal(take(owner))).toMatchObject({ code: "lane_key_required" });
  expect(await planner.finishWork({ claim_id: first.claim_id })).toEqual({ status: "claim_lost" });

  expect(await first.finish({ result: "Built" })).toBe("closed");
  const result = await take(planner);
  expect(result.piece).toMatchObject({ type: "result", body: "Built", result_of: id });
  expect(await result.finish({ result: "Thanks" })).toBe("closed");
});

test("failed tries back off, and end in a stall, an alert and a notice to the sender", async () => {
  const { world, owner, planner, coder, id } = await startTeam();
  expect(await (await take(coder)).finish({ ended: "stopped" })).toBe("left_open");
  for (const attempt of [1, 2, 3, 4]) {
    const held = await take(coder);
    expect(held.piece).toMatchObject({ id, attempt });
    await held.finish({ ended: "threw" });
    expect((await take(coder)).piece).toBeNull();
    await world.pass(10 * MINUTE);
  }

  expect((await take(coder)).piece).toBeNull();
  expect(await notesToOwner(owner)).toEqual([expect.stringContaining("not getting its work done")]);
  const notice = await take(planner);
  expect(notice.piece?.type).toBe("notice");
  expect(await notice.finish({ result: "Noted" })).toBe("closed");
});

test.for<[string, (team: Team) => Promise<unknown>, string]>([
  ["a cancel", ({ planner, id }) => planner.cancelHandoff({ id }), "claim_lost"],
  ["a move", ({ owner, id }) => owner.reassignHandoff({ id, to: "owner" }), "claim_lost"],
  ["a snooze", ({ owner, id }) => owner.snoozeHandoff({ id, until: "2026-10-17T08:00:00Z" }), "claim_lost"],
  ["a pause", ({ owner }) => owner.pauseLane({ lane: "coder" }), "lane_paused"],
])("%s ends a waiting renewal at once", async ([, act, stop]) => {
  const team = await startTeam();
  const renewal = (await take(team.coder)).renew(17);
  await team.world.clock.timerSetFor(17 * SECOND);

  await act(team);

  expect(await renewal).toBe(stop);
  expect((await take(team.coder)).piece).toBeNull();
});

test("a claim that ran out closes nothing, and another handler's ask does not hold its piece back", async () => {
  const { world, coder, id } = await startTeam();
  const late = await take(coder);
  await coder.sendHandoff({ to: "planner", summary: "About something else" });
  await world.pass(MINUTE);

  expect((await take(coder)).piece).toMatchObject({ id, attempt: 2 });
  expect(await late.renew()).toBe("claim_lost");
  expect(await late.finish({ result: "Late" })).toBe("claim_lost");
  expect((await coder.getHandoff({ id })).status).toBe("open");
});

test.for(["before", "after"])(
  "work that was asked about comes back with an answer given %s the handler's end",
  async (when) => {
    const { planner, coder, id } = await startTeam();
    const held = await take(coder);
    const ask = await coder.sendHandoff({ to: "planner", summary: "Which colour?", about: id });
    const answer = () => planner.closeHandoff({ id: ask.id, result: "Blue" });

    if (when === "before") await answer();
    expect(await held.finish()).toBe("left_open");
    if (when === "after") await answer();

    const pieces = [(await take(coder)).piece, (await take(coder)).piece];
    expect(pieces.find((piece) => piece?.id === id)).toMatchObject({ attempt: 1, results: [{ body: "Blue" }] });
  },
);

/** Takes pieces until this one comes, and closes those before it. */
async function takeUntil(agent: Client, id: string) {
  for (;;) {
    const held = await take(agent);
    if (!held.piece || held.piece.id === id) return held;
    await held.finish();
  }
}

test("to return nothing does not close work while one of its asks is open", async () => {
  const { owner, planner, coder, id, stateOf } = await startTeam();
  const held = await take(coder);
  const approval = await coder.requestApproval({ summary: "May I?", about: id });
  const colour = await coder.sendHandoff({ to: "planner", summary: "Which colour?", about: id });
  const size = await coder.sendHandoff({ to: "planner", summary: "Which size?", about: id });
  await held.finish();
  await planner.closeHandoff({ id: size.id, result: "Large" });

  const again = await takeUntil(coder, id);
  expect(again.piece).toMatchObject({ results: [{ body: "Large" }], unanswered: [{ id: colour.id, status: "open" }] });
  expect([await again.finish(), await stateOf(id)]).toEqual(["left_open", "waiting"]);
  await owner.approve({ id: approval.id });
  await planner.closeHandoff({ id: colour.id, result: "Blue" });

  const last = await takeUntil(coder, id);
  expect(last.piece).toMatchObject({ attempt: 1, unanswered: [], decisions: [{ status: "approved" }] });
  expect(await last.finish()).toBe("closed");
});

test.for(["nothing", "a result"])("after an ask is closed with no answer, the handler returns %s", async (what) => {
  const { world, owner, planner, coder, id } = await startTeam();
  const held = await take(coder);
  const ask = await coder.sendHandoff({ to: "planner", summary: "Which colour?", about: id });
  await held.finish();
  await planner.closeHandoff({ id: ask.id });
  const again = await take(coder);
  expect(again.piece).toMatchObject({ id, attempt: 2, unanswered: [{ id: ask.id, status: "closed" }] });

  if (what === "a result") return expect(await again.finish({ result: "I chose red" })).toBe("closed");
  expect(await again.finish()).toBe("left_open");
  for (const _ of [3, 4]) expect(await (await take(coder)).finish()).toBe("left_open");
  await world.settle();
  expect((await take(coder)).piece).toBeNull();
  expect(await notesToOwner(owner)).toEqual([expect.stringContaining("answer")]);
});

test("an ask that was closed with no answer is made up for by a new one, and not by one from before", async () => {
  const { world, planner, coder, id } = await startTeam();
  const ask = () => coder.sendHandoff({ to: "planner", summary: "Which colour?", about: id });
  const [first, second] = [await ask(), await ask()];
  await world.pass(SECOND);
  await planner.closeHandoff({ id: first.id });
  await planner.closeHandoff({ id: second.id, result: "Blue" });
  expect(await (await takeUntil(coder, id)).finish()).toBe("left_open");

  await planner.closeHandoff({ id: (await ask()).id, result: "Red" });

  expect(await (await takeUntil(coder, id)).finish()).toBe("closed");
});

test("work that is moved away and back still comes with its answers", async () => {
  const { owner, planner, coder, id } = await startTeam();
  const ask = await coder.sendHandoff({ to: "planner", summary: "Which colour?", about: id });
  await planner.closeHandoff({ id: ask.id, result: "Blue" });

  for (const to of ["owner", "coder"]) await owner.reassignHandoff({ id, to });

  expect((await take(coder)).piece).toMatchObject({ id, results: [{ body: "Blue" }] });
});

test("a word on progress in the thread does not cost a handler its result", async () => {
  const { coder, id } = await startTeam();
  const held = await take(coder);
  await coder.sendHandoff({
    to: "planner",
    summary: "Half done",
    thread_id: (await coder.getHandoff({ id })).thread_id,
  });

  expect(await held.finish({ result: "Built it" })).toBe("closed");
});

test("a decision outlasts a crash, and mail is closed without sending what the handler returned", async () => {
  const world = await startWorld();
  const desk = await world.lane("desk");
  await desk.claimAddress({ local: "desk" });
  await world.owner.updateAddress({ id: DESK, inbound: "anyone" });
  const { id } = await desk.requestApproval({ summary: "May I?" });
  await world.owner.approve({ id });

  await take(desk);
  await desk.getApproval({ id });
  await world.pass(MINUTE);
  const decision = await take(desk);
  expect(decision.piece).toMatchObject({ type: "decision", id, status: "approved" });
  expect(await decision.finish({ result: "Good" })).toBe("closed");

  await (await smtpSession(world.server.smtpPort as number)).send(message({ Subject: "Bolts" }));
  const mail = await take(desk);
  expect(mail.piece).toMatchObject({ type: "mail", subject: "Bolts" });
  expect(await mail.finish({ result: "Not a reply" })).toBe("closed");
  expect(await desk.whatHappenedLast()).toMatchObject({ open_mail: [], decisions: [] });
  expect((await desk.listDeliveries()).data).toHaveLength(1);
});

test("a busy loop counts as waking its lane, and the owner hears when it has died", async () => {
  const { world, owner, planner, coder, stateOf } = await startTeam();
  const held = await take(coder);
  const next = await planner.sendHandoff({ to: "coder", summary: "Test it" });
  await world.pass(50 * SECOND);
  await held.renew();
  expect(await stateOf(next.id)).toBe("waking");

  await world.pass(HOUR);
  await world.pass(HOUR);
  expect(await notesToOwner(owner)).toEqual([expect.stringContaining("nothing wakes it")]);

  expect((await take(coder)).piece).not.toBeNull();
  await world.settle();
  expect(await notesToOwner(owner)).toEqual([]);
});
