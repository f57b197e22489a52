import { expect } from "vitest";
import { PATIENTLY, serveAccount, storeWithAccount } from "../process/running.js";
import { startProgram } from "../support/cli.js";
import { test } from "../support/store.js";
import { isAlive } from "./support.js";

const CLIENT = new URL("../../dist/client/index.js", import.meta.url).href;

/** An agent that runs `step` for each handoff in its inbox. */
const agent = (step: string) => `
  const { createClient } = await import(${JSON.stringify(CLIENT)});
  const api = createClient({ url: process.env.WAKELANE_URL, key: process.env.WAKELANE_KEY });
  for (const note of (await api.listHandoffs()).data) {
    const { id, summary } = note;
    ${step}
  }`;

/** It passes the owner's orders on, moves what stalls to the reviewer, and prints each answer that it gets. */
const PLANNER = agent(`
  const [verb, target] = summary.split(" ");
  if (note.is_result) console.log("heard " + JSON.stringify([note.from, note.outcome, summary]));
  else if (note.from === "wakelane") {
    const [task] = (await api.getThread({ id: note.thread_id })).data;
    await api.reassignHandoff({ id: task.id, to: "reviewer" });
  } else if (verb === "Cancel") await api.cancelHandoff({ id: target, reason: "Not needed" });
  else console.log("asked " + verb + " " + (await api.sendHandoff({ to: "coder", summary })).id);
  await api.closeHandoff({ id });`);

const CODER = agent(`
  if (summary === "Port") await api.closeHandoff({ id, outcome: "failed", result: "No compiler" });
  if (summary === "Build") throw new Error("Credit balance is too low for " + process.env.WAKELANE_KEY);
  if (summary === "Polish") {
    await api.claimHandoff({ id });
    process.on("SIGTERM", () => {});
    console.log("polishing as " + process.pid);
    setInterval(() => {}, 1000);
  }`);

const REVIEWER = agent(`await api.closeHandoff({ id, result: summary + " is done" });`);

test("a planner, a coder and a reviewer get through a failure, a cancel, a stall and a move", async () => {
  const account = await storeWithAccount();
  const { owner, asOwner } = await serveAccount({
    ...account,
    env: { ...account.env, WAKELANE_WAKE_RETRY_SECONDS: "0.05,0.05,0.05" },
  });
  async function join(name: string, script: string) {
    const { key } = await owner.createLane({ name });
    const command = [process.execPath, "--input-type=module", "-e", script];
    const runner = startProgram(["run", "--", ...command], { ...asOwner, WAKELANE_KEY: key });
    await runner.printed(/Connected/);
    return runner;
  }
  const [planner, coder] = await Promise.all([
    join("planner", PLANNER),
    join("coder", CODER),
    join("reviewer", REVIEWER),
  ]);
  async function order(summary: string) {
    await owner.sendHandoff({ to: "planner", summary });
    return (await planner.printed(new RegExp(`asked ${summary} (\\w+)\n`)))[1] as string;
  }
  const coderRuns = async () => (await owner.listRuns({ lane: "coder" })).data;

  const port = await order("Port");
  await planner.printed(/heard .*No compiler/);
  expect(await owner.getHandoff({ id: port })).toMatchObject({ status: "closed", outcome: "failed" });
  await coder.printed(/ended after/);

  const polish = await order("Polish");
  const [, pid] = await coder.printed(/polishing as (\d+)\n/);
  await owner.sendHandoff({ to: "planner", summary: `Cancel ${polish}` });
  await coder.printed(/is being stopped, because its work was cancelled.*\n.*ended after/);
  expect(isAlive(pid)).toBe(false);
  expect((await coderRuns())[0]).toMatchObject({ status: "stopped", exit_code: 137 });
  expect(await owner.getHandoff({ id: polish })).toMatchObject({ status: "closed", outcome: "cancelled" });

  const build = await order("Build");
  await planner.printed(/heard .*Build is done.*\n/);
  expect(await owner.getHandoff({ id: build })).toMatchObject({ from: "planner", to: "reviewer", outcome: "done" });
  const failed = (await coderRuns()).filter(({ status }) => status === "failed");
  expect(failed).toHaveLength(4);
  expect(await owner.getRun({ id: failed[0]?.id as string })).toMatchObject({
    exit_code: 1,
    output: expect.stringContaining("Credit balance is too low for [key removed]"),
  });

  expect(planner.output.stdout.match(/(?<=^heard ).*/gm)?.map((line) => JSON.parse(line))).toEqual([
    ["coder", "failed", "Failed: No compiler"],
    ["reviewer", "done", "Build is done"],
  ]);
  for (const lane of ["planner", "coder", "reviewer"])
    await expect.poll(async () => (await owner.listHandoffs({ lane })).data, PATIENTLY).toEqual([]);
});
