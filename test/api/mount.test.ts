import { expect } from "vitest";
import { refusal, startWorld, test, times } from "../support/world.js";

test("the mount gives team pins, lane pins, open handoffs and the lane's latest notes, in that order and without bodies", async () => {
  const { owner, lane: addLane } = await startWorld();
  const [lane] = [await addLane("a"), await addLane("b")];
  await owner.createPin({ text: "Lane rule", lane: "a" });
  await owner.createPin({ text: "Team rule" });
  await owner.createPin({ text: "Another lane's rule", lane: "b" });
  const { id } = await owner.createPin({ text: "Removed" });
  await owner.deletePin({ id });
  await owner.sendHandoff({ to: "a", summary: "Work", body: "hidden" });
  await lane.storeNote({ summary: "Did this", body: "hidden" });

  const mount = await lane.whatHappenedLast({ mount: true });
  expect(Object.keys(mount)).toEqual([
    "lane",
    "team_pins",
    "lane_pins",
    "open_handoffs",
    "recent_notes",
    "open_mail",
    "decisions",
    "omitted",
  ]);
  expect(mount).toMatchObject({
    lane: "a",
    team_pins: [{ text: "Team rule" }],
    lane_pins: [{ text: "Lane rule" }],
    open_handoffs: [{ summary: "Work" }],
    recent_notes: [{ summary: "Did this" }],
  });
  expect(JSON.stringify(mount)).not.toContain("hidden");
  expect(Object.keys(await lane.whatHappenedLast())).toEqual([
    "lane",
    "open_handoffs",
    "recent_notes",
    "open_mail",
    "decisions",
    "omitted",
  ]);
  expect((await lane.listPins()).data.map(({ text }) => text)).toEqual(["Lane rule", "Team rule"]);
  expect((await owner.listPins()).data).toHaveLength(3);
  expect(await refusal(owner.deletePin({ id }))).toMatchObject({ status: 404 });
});

test("the mount is bounded, and says how much it left out", async () => {
  const { owner, lane: addLane } = await startWorld();
  const lane = await addLane("a");
  await times(53, () => owner.createPin({ text: "Short" }));
  await times(3, () => owner.createPin({ text: "x".repeat(9000), lane: "a" }));
  await times(57, () => owner.sendHandoff({ to: "a", summary: "Work" }));
  await times(12, () => lane.storeNote({ summary: "Did this" }));

  const mount = await lane.whatHappenedLast({ mount: true });
  expect(
    [mount.team_pins, mount.lane_pins, mount.open_handoffs, mount.recent_notes].map((part) => part?.length),
  ).toEqual([50, 2, 50, 10]);
  expect(mount.omitted).toEqual({
    team_pins: 3,
    lane_pins: 1,
    open_handoffs: 7,
    recent_notes: 2,
    open_mail: 0,
    decisions: 0,
  });
});
