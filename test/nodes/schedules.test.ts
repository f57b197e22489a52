import { expect, test } from "vitest";
import { MINUTE } from "../../src/platform/time.js";
import { initdb, ownPostgres, startCluster } from "./cluster.js";

const postgres = ownPostgres();

test.skipIf(!initdb)("several nodes make one handoff of each tick", async () => {
  const { owner, pass } = await startCluster(await postgres.newDatabase());
  await owner(0).createLane({ name: "a" });
  const summaries = ["one", "three", "two"];
  for (const summary of summaries)
    await owner(1).createSchedule({ to: "a", summary, cron: "* * * * *", timezone: "UTC" });

  for (let round = 0; round < 5; round++) {
    await pass(MINUTE);
    const { data } = await owner(round).listHandoffs({ lane: "a" });
    expect(data.map(({ summary }) => summary).sort()).toEqual(summaries);
    // A second node that took the same tick would have counted it as skipped.
    expect((await owner(round).listSchedules()).data.map(({ skipped }) => skipped)).toEqual([null, null, null]);
    for (const { id } of data) await owner(round).closeHandoff({ id });
  }
});
