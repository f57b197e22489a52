import { expect } from "vitest";
import { paginate } from "../../src/client/index.js";
import { DAY, refusal, startWorld, test, times } from "../support/world.js";

async function twoLanes() {
  const world = await startWorld();
  const [planner, coder] = [await world.lane("planner"), await world.lane("coder")];
  const handoff = await planner.sendHandoff({ to: "coder", summary: "Fix it", body: "In detail" });
  return { world, owner: world.owner, planner, coder, handoff };
}

test("a handoff lands in its lane's inbox, and can be read in full", async () => {
  const { planner, coder, handoff } = await twoLanes();
  expect(handoff).toMatchObject({
    from: "planner",
    to: "coder",
    status: "open",
    hop: 1,
    is_result: false,
    created_at: "2026-10-16T08:00:00.000Z",
  });
  const { body: _, files, attachments, ...summary } = handoff;
  expect([files, attachments]).toEqual([[], []]);
  expect(await coder.listHandoffs()).toEqual({ data: [summary], next_cursor: null });
  expect((await planner.listHandoffs()).data).toEqual([]);
  expect(await coder.getHandoff({ id: handoff.id })).toEqual({
    ...handoff,
    result_id: null,
    stalled: false,
    timeline: expect.any(Object),
  });
});

test("closing with a result replies once, however the closes race, and the result takes no result", async () => {
  const { planner, coder, handoff } = await twoLanes();
  const result = `Done: ${"very ".repeat(100)}well\nThe details`;
  const closes = await times(10, () => coder.closeHandoff({ id: handoff.id, result }));
  const id = closes[0]?.result_id as string;
  expect(closes).toMatchObject(Array(10).fill({ status: "closed", result_id: id }));
  expect((await planner.listHandoffs()).data).toMatchObject([
    { id, from: "coder", is_result: true, result_of: handoff.id, hop: 1 },
  ]);
  expect(await planner.getHandoff({ id })).toMatchObject({ summary: `${result.slice(0, 279)}…`, body: result });

  expect(await refusal(planner.closeHandoff({ id, result: "Thanks!" }))).toMatchObject({
    status: 400,
    code: "invalid_request",
  });
  expect(await planner.getHandoff({ id })).toMatchObject({ status: "open" });
  expect(await planner.closeHandoff({ id })).toMatchObject({ status: "closed", result_id: null });
  expect((await coder.listHandoffs()).data).toEqual([]);
});

test("only the recipient or the owner closes, and a result that comes after the owner's close still arrives", async () => {
  const { owner, planner, coder, handoff } = await twoLanes();
  expect(await refusal(planner.closeHandoff({ id: handoff.id }))).toMatchObject({ status: 403, code: "not_recipient" });
  await owner.closeHandoff({ id: handoff.id, result: "Never mind" });
  await coder.closeHandoff({ id: handoff.id, result: "Finished all the same" });
  expect(await coder.closeHandoff({ id: handoff.id, result: "Again" })).toMatchObject({ already_answered: true });
  expect((await planner.listHandoffs()).data).toMatchObject([
    { summary: "Never mind" },
    { summary: "Finished all the same" },
  ]);
});

test("a closed handoff is listed for 7 days, and readable for good", async () => {
  const { world, coder, handoff } = await twoLanes();
  await world.pass(DAY);
  await coder.closeHandoff({ id: handoff.id });
  await world.pass(7 * DAY - 1);
  expect((await coder.listHandoffs({ status: "closed" })).data).toHaveLength(1);
  await world.pass(1);
  expect((await coder.listHandoffs({ status: "closed" })).data).toEqual([]);
  await world.pass(400 * DAY);
  expect(await coder.getHandoff({ id: handoff.id })).toMatchObject({ status: "closed", body: "In detail" });
  expect((await coder.getThread({ id: handoff.thread_id })).data).toMatchObject([{ id: handoff.id }]);
});

test("a thread takes exactly 20 hops under a race, then only the owner, whose handoff starts the count again", async () => {
  const { owner, planner, coder, handoff } = await twoLanes();
  const hop = (from: typeof owner, to: string) =>
    from.sendHandoff({ to, summary: "again", thread_id: handoff.thread_id });
  const answers = await times(30, (index) =>
    (index % 2 ? hop(planner, "coder") : hop(coder, "planner")).then(
      (sent) => sent.hop,
      (error) => `${error.status} ${error.code}`,
    ),
  );
  expect(answers.filter((answer) => answer === "409 hop_limit_reached")).toHaveLength(11);
  expect(new Set(answers.filter(Number.isInteger)).size).toBe(19);

  expect(await coder.closeHandoff({ id: handoff.id, result: "A result is no hop" })).toMatchObject({
    result_id: expect.any(String),
  });
  expect(await coder.storeNote({ summary: "Nor is a note", thread_id: handoff.thread_id })).toMatchObject({
    hop: null,
  });
  expect(await hop(coder, "owner")).toMatchObject({ to: "owner" });
  expect(await refusal(hop(coder, "planner"))).toMatchObject({ code: "hop_limit_reached" });
  expect(await hop(owner, "coder")).toMatchObject({ from: "owner", hop: 1 });
  expect(await hop(coder, "planner")).toMatchObject({ hop: 2 });
});

test("a lane sees a thread only once it takes part in it, and then all of it", async () => {
  const { world, coder, handoff } = await twoLanes();
  const reviewer = await world.lane("reviewer");
  const { id, thread_id } = handoff;
  for (const attempt of [
    () => reviewer.getHandoff({ id }),
    () => reviewer.getNote({ id }),
    () => reviewer.closeHandoff({ id }),
    () => reviewer.getThread({ id: thread_id }),
    () => reviewer.storeNote({ summary: "let me in", thread_id }),
    () => reviewer.sendHandoff({ to: "reviewer", summary: "let me in", thread_id }),
    () => reviewer.listHandoffs({ lane: "coder" }),
  ]) {
    expect(await refusal(attempt())).toMatchObject({ status: 404, code: "not_found" });
  }
  expect([(await reviewer.listNotes()).data, (await reviewer.listNotes({ q: "fix" })).data]).toEqual([[], []]);

  await coder.storeNote({ to: "reviewer", summary: "Review it", thread_id });
  expect((await reviewer.getThread({ id: thread_id })).data.map(({ summary }) => summary)).toEqual([
    "Fix it",
    "Review it",
  ]);
  expect((await reviewer.listNotes()).data.map(({ summary }) => summary)).toEqual(["Review it", "Fix it"]);
});

test("lists page through everything once, in order", async () => {
  const { owner, planner, coder, handoff } = await twoLanes();
  const ids = [handoff.id];
  for (let more = 0; more < 5; more++)
    ids.push((await planner.sendHandoff({ to: "coder", summary: "Fix more", thread_id: handoff.thread_id })).id);
  async function idsOf(list: (cursor?: string) => Promise<{ data: { id: string }[]; next_cursor: string | null }>) {
    const found = [];
    for await (const { id } of paginate(list)) found.push(id);
    return found;
  }
  expect(await idsOf((cursor) => coder.listHandoffs({ limit: 2, cursor }))).toEqual(ids);
  expect(await idsOf((cursor) => coder.getThread({ id: handoff.thread_id, limit: 4, cursor }))).toEqual(ids);
  for (const reader of [owner, coder]) {
    for (const q of [undefined, "fix"])
      expect(await idsOf((cursor) => reader.listNotes({ q, limit: 2, cursor }))).toEqual(ids.toReversed());
  }
});

test("an Idempotency-Key gives the first answer again for 24 hours, per lane and route, and refuses another body", async () => {
  const { world, planner, coder } = await twoLanes();
  const input = { to: "owner", summary: "Once" };
  const options = { idempotencyKey: "k" };
  expect(await refusal(planner.sendHandoff({ ...input, to: "nobody" }, options))).toMatchObject({ status: 404 });
  const answers = await times(10, () => planner.sendHandoff(input, options));
  expect(answers).toEqual(Array(10).fill(answers[0]));
  expect(await refusal(planner.sendHandoff({ ...input, summary: "Twice" }, options))).toMatchObject({ status: 409 });
  await coder.sendHandoff(input, options);
  await planner.storeNote(input, options);
  await world.pass(DAY - 1);
  expect(await planner.sendHandoff(input, options)).toEqual(answers[0]);
  await world.pass(1);
  await planner.sendHandoff(input, options);
  expect((await world.owner.listHandoffs()).data).toHaveLength(4);
});

test("the owner's result also starts the hop count again", async () => {
  const { owner, coder, handoff } = await twoLanes();
  const hop = (to: string) => coder.sendHandoff({ to, summary: "again", thread_id: handoff.thread_id });
  await times(19, () => hop("planner"));
  await owner.closeHandoff({ id: (await hop("owner")).id, result: "Go on" });
  expect(await hop("planner")).toMatchObject({ hop: 2 });
});

test("a page of a thread ends early at 2 MiB of bodies, and the next one goes on from there", async () => {
  const { coder, handoff } = await twoLanes();
  await times(10, () => coder.storeNote({ summary: "large", body: " ".repeat(262_144), thread_id: handoff.thread_id }));
  const first = await coder.getThread({ id: handoff.thread_id });
  const second = await coder.getThread({ id: handoff.thread_id, cursor: first.next_cursor as string });
  expect([first.data.length, second.data.length, second.next_cursor]).toEqual([8, 3, null]);
});
