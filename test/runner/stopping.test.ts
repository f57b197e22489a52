import { PassThrough } from "node:stream";
import { expect } from "vitest";
import { SECOND } from "../../src/platform/time.js";
import { PATIENTLY } from "../process/running.js";
import { test } from "../support/store.js";
import { startWorld } from "../support/world.js";
import { inProcess, isAlive, LINGER, withLane } from "./support.js";

test("a cancel is heard with no time passing, and a command that ignores SIGTERM is killed a second later", async () => {
  const { owner, clock, lane } = await startWorld();
  const agent = await lane("agent");
  const { id } = await owner.sendHandoff({ to: "agent", summary: "s" });
  const stdout = new PassThrough();
  const printed = new Promise((resolve) => stdout.on("data", resolve));
  const { runner, events, seen } = inProcess(agent, clock, {
    command: { program: "/bin/sh", args: ["-c", "trap '' TERM; echo deaf; sleep 600"] },
    stdout,
  });
  const working = runner.work();
  await printed;

  await owner.cancelHandoff({ id });
  await expect.poll(() => events.at(-1), PATIENTLY).toMatchObject({ event: "stopping", reason: "cancelled" });
  clock.advance(SECOND);

  await expect.poll(seen, PATIENTLY).toEqual(["connected", "started", "stopping", "ended"]);
  expect((await owner.listRuns()).data).toMatchObject([{ status: "stopped", exit_code: 137 }]);
  runner.stop("SIGTERM");
  await working;
});

test("a pause stops the run with all that it started, and its work is run again when the lane is resumed", async () => {
  const { owner, hand, run } = await withLane();
  await hand();
  const runner = run(LINGER);
  const [, ...pids] = await runner.printed(/pids (\d+) (\d+)/);

  await owner.pauseLane({ lane: "agent" });
  await runner.printed(/is being stopped, because the lane was paused\.\n.*ended after/);
  await expect.poll(() => pids.filter(isAlive), PATIENTLY).toEqual([]);

  await runner.printed(/The lane is paused\./);
  await owner.resumeLane({ lane: "agent" });
  await runner.printed(/no longer paused/);
  await runner.printed(/ended after.*starts, for 1 handoff/s);
});
