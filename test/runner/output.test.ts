import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import type { Client } from "../../src/client/client.js";
import { WakelaneError } from "../../src/client/transport.js";
import { LARGEST_OUTPUT_BYTES } from "../../src/contract/runs.js";
import { KeyFilter } from "../../src/runner/key-filter.js";
import type { RunnerOptions } from "../../src/runner/runner.js";
import { UnsentOutput } from "../../src/runner/unsent-output.js";
import { PATIENTLY } from "../process/running.js";
import { startProgram } from "../support/cli.js";
import { temporaryFolder, test } from "../support/store.js";
import { startWorld } from "../support/world.js";
import { CLOSE_ALL, inProcess, isAlive, withLane } from "./support.js";

const node = (script: string) => ({ program: process.execPath, args: ["-e", script] });

/** One run on the world's clock. `change` can put a fault between the runner and the server. */
async function startRun(command: RunnerOptions["command"], change = (agent: Client) => agent) {
  const { owner, clock, lane } = await startWorld();
  const agent = await lane("agent");
  await owner.sendHandoff({ to: "agent", summary: "s" });
  const { runner, seen } = inProcess(change(agent), clock, { command });
  const working = runner.work();
  return {
    clock,
    async ended() {
      await expect.poll(seen, PATIENTLY).toContain("ended");
      runner.stop("SIGTERM");
      await working;
      return owner.getRun({ id: (await owner.listRuns()).data[0]?.id as string });
    },
  };
}

test("output reaches the terminal and the server as it comes, whole though a key and a character are split", async () => {
  const { asAgent, hand, run, lastRun } = await withLane();
  await hand();
  const runner = run(`
    const bytes = Buffer.from("key " + process.env.WAKELANE_KEY + ", smile 😀.");
    const pieces = [bytes.subarray(0, 20), bytes.subarray(20, -3), bytes.subarray(-3)];
    process.on("SIGUSR2", () => process.stdout.write(pieces.shift()));
    console.error("pid " + process.pid);
    setInterval(() => {}, 1000);`);
  const [line, pid] = await runner.printed(/pid (\d+)\n/);

  for (const kept of ["", "key ", "key [key removed], smile ", "key [key removed], smile 😀."]) {
    if (kept) process.kill(Number(pid), "SIGUSR2");
    await expect.poll(lastRun, PATIENTLY).toMatchObject({ status: "running", output: line + kept });
  }
  await runner.printed(/😀/);
  expect(runner.output.stdout).toContain(`key ${asAgent.WAKELANE_KEY}, smile 😀.`);
  expect(runner.output.stderr).toContain(line);
});

test("a key is removed wherever it is split, and so is the start of one that was cut off", () => {
  const key = "wlk_0123456789abcdef";
  const text = `wwlk_${key}${key} w ${key.slice(0, -1)}`;
  for (let cut = 0; cut <= text.length; cut++) {
    const filter = new KeyFilter(key);
    expect(filter.pass(text.slice(0, cut)) + filter.pass(text.slice(cut)) + filter.end()).toBe(
      "wwlk_[key removed][key removed] w [key removed]",
    );
  }
});

test("a flood goes by while the server does not answer, and its end is there when the run ends", async () => {
  const flood = `for (let i = 0; i < 100; i++) fs.writeFileSync(1, "😀".repeat(25000)); fs.writeFileSync(1, "end")`;
  let calls = 0;
  const { ended } = await startRun(node(flood), (agent) => ({
    ...agent,
    addRunOutput: (input, options) =>
      calls++ > 0
        ? agent.addRunOutput(input, options)
        : new Promise((_, reject) => options?.signal?.addEventListener("abort", reject)),
  }));

  expect(await ended()).toMatchObject({
    exit_code: 0,
    printed: 10_000_003,
    output: `${"😀".repeat(LARGEST_OUTPUT_BYTES / 4 - 1)}end`,
  });
  expect(calls).toBe(2);
});

test("output whose answer was lost is kept once", async () => {
  let calls = 0;
  const { ended } = await startRun(node(`console.log("once")`), (agent) => ({
    ...agent,
    async addRunOutput(input, options) {
      if (calls++ > 0) return agent.addRunOutput(input, options);
      await agent.addRunOutput(input);
      throw new WakelaneError(0, "unreachable", "No answer.");
    },
  }));

  expect(await ended()).toMatchObject({ output: "once\n", printed: 5 });
  expect(calls).toBe(2);
});

test("text that could not be sent stays before what was printed meanwhile", async () => {
  const unsent = new UnsentOutput();
  const sent: object[] = [];
  unsent.add("é");
  await unsent.sendWith(async (part) => sent.push(part));
  unsent.add("b");
  const failing = unsent.sendWith(() => Promise.reject(new Error("down")));
  unsent.add("c");
  await expect(failing).rejects.toThrow("down");
  await unsent.sendWith(async (part) => sent.push(part));

  expect(sent).toEqual([
    { offset: 0, text: "é" },
    { offset: 2, text: "bc" },
  ]);
});

test.runIf(existsSync("/usr/bin/mkfifo"))("a script can write to /dev/stderr", async () => {
  const { ended } = await startRun({ program: "/bin/sh", args: ["-c", "echo oops > /dev/stderr"] });

  expect(await ended()).toMatchObject({ exit_code: 0, output: "oops\n" });
});

test("a command that cannot be started says why", async () => {
  const program = join(temporaryFolder(), "agent");
  writeFileSync(program, "#!/no/such/interpreter\n", { mode: 0o755 });

  for (const [path, cause] of [
    [program, "interpreter"],
    [join(program, "below"), "ENOTDIR"],
  ] as const)
    expect(await (await startRun({ program: path, args: [] })).ended()).toMatchObject({
      status: "failed",
      exit_code: null,
      output: expect.stringMatching(`could not be started: .*${cause}`),
    });
});

test("a child that has left the group and holds the pipes does not hold the run", async () => {
  const { hand, run, lastRun } = await withLane();
  await hand();
  const runner = run(`
    const child = (await import("node:child_process")).spawn("sleep", ["600"], { detached: true, stdio: "inherit" });
    child.unref();
    console.log("left " + child.pid);
    ${CLOSE_ALL}`);
  const [line, pid] = await runner.printed(/left (\d+)\n/);
  onTestFinished(() => void process.kill(Number(pid)));

  await runner.printed(/ended after/);
  expect(await lastRun()).toMatchObject({ status: "succeeded", output: expect.stringContaining(line) });
  expect(isAlive(pid)).toBe(true);
});

test("with its terminal closed, the runner goes on working and keeping the output", async () => {
  const { owner, asAgent, hand, lastRun } = await withLane();
  const script = `console.error("e".repeat(300_000)); console.log("o".repeat(300_000)); ${CLOSE_ALL}`;
  const runner = startProgram(["run", "--", process.execPath, "--input-type=module", "-e", script], asAgent);
  await runner.printed(/Connected/);
  runner.child.stdout.destroy();
  runner.child.stderr.destroy();

  for (const count of [1, 2]) {
    await hand();
    await expect
      .poll(async () => (await owner.listRuns()).data.map(({ status }) => status), PATIENTLY)
      .toEqual(Array(count).fill("succeeded"));
  }
  expect((await lastRun()).printed).toBeGreaterThan(600_000);
  expect(await runner.kill("SIGTERM")).toMatchObject({ code: 0 });
});
