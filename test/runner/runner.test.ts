import { once } from "node:events";
import { chmodSync, mkdirSync, writeFileSync } from "node:fs";
import type { AddressInfo } from "node:net";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { createClient } from "../../src/client/client.js";
import { INSTRUCTIONS } from "../../src/contract/instructions.js";
import { MINUTE } from "../../src/platform/time.js";
import { findExecutable, startCommand } from "../../src/runner/command.js";
import { plainTranscript } from "../../src/runner/transcript.js";
import { complaint, shown } from "../process/commands.js";
import { PATIENTLY } from "../process/running.js";
import { serve, startProgram } from "../support/cli.js";
import { ManualClock } from "../support/manual-clock.js";
import { notesToOwner } from "../support/runs.js";
import { temporaryFolder, test } from "../support/store.js";
import { startWorld } from "../support/world.js";
import { CLOSE_ALL, inProcess, isAlive, LINGER, unread, withLane } from "./support.js";

const SHOW = `console.log("got " + JSON.stringify({ argv: process.argv.slice(1), env: process.env, input: (await import("node:fs")).readFileSync(0, "utf8") }));`;

test("it catches up at start, and gives the command three settings and a prompt that no sender wrote", async () => {
  const { asAgent, hand, run, log } = await withLane();
  const { id } = await hand();

  const runner = run(SHOW + CLOSE_ALL, [], { WAKELANE_MASTER_KEY: "secret", OTHER: "kept" });
  const got = JSON.parse((await runner.printed(/^got (.*)\n/m))[1] as string);
  await runner.printed(/ended after/);

  expect(got.env).toEqual({ PATH: process.env.PATH, OTHER: "kept", ...asAgent, WAKELANE_LANE: "agent" });
  expect(got.input).toBe(
    `The Wakelane lane "agent" has open work: 1 handoff (${id}). Work its inbox, starting with what_happened_last.\n\n${INSTRUCTIONS}\n`,
  );
  expect(await log()).toMatchObject([
    { kind: "run", outcome: "delivered", exit_code: 0, duration_ms: expect.any(Number) },
  ]);
  expect(runner.output.stderr).toContain("runs as the server's own user");
  expect(await runner.kill("SIGTERM")).toMatchObject({ code: 0 });
});

test("it waits for a server that is down, and goes on after its restart", async () => {
  const { server, account, owner, hand, run } = await withLane();
  const runner = run(CLOSE_ALL);
  await runner.printed(/Connected/);

  await server.kill("SIGKILL");
  await runner.printed(/Trying again/);
  await serve({ ...account.env, WAKELANE_PORT: new URL(server.url).port });
  const { id } = await hand();

  await runner.printed(/ended after/);
  expect(await owner.getHandoff({ id })).toMatchObject({ status: "closed" });
});

test("a command that exits 0 and closes nothing is run four times, and not in a loop", async () => {
  const { owner, hand, run, log } = await withLane();
  const { id } = await hand();

  const idle = run("");
  await expect.poll(() => notesToOwner(owner), PATIENTLY).toHaveLength(1);

  expect(await log()).toHaveLength(4);
  expect(await owner.explain({ id })).toMatchObject({
    why: expect.stringContaining("It has used up its tries, and starts no more runs until it is given another."),
  });

  await idle.kill("SIGTERM");
  await run(CLOSE_ALL).printed(/closed note_/);
});

test("a run past its time limit is stopped, with all that it started", async () => {
  const { hand, run, log } = await withLane();
  await hand();

  const runner = run(LINGER, ["--timeout", "1", "--max-per-hour", "1"]);
  const [, ...pids] = await runner.printed(/pids (\d+) (\d+)/);
  await runner.printed(/time limit/);

  expect(await log()).toMatchObject([{ outcome: "failed", exit_code: 143 }]);
  await expect.poll(() => pids.filter(isAlive), PATIENTLY).toEqual([]);
});

test("a signal is passed on, and the work is left for the next runner at once", async () => {
  const { hand, run, log } = await withLane();
  await hand();
  const runner = run(`process.on("SIGINT", () => process.exit(7)); ${LINGER}`);
  await runner.printed(/pids/);
  const next = run(CLOSE_ALL);
  await next.printed(/Connected/);
  expect(next.output.stdout, "two runners never work at once").not.toContain("starts");

  expect(await runner.kill("SIGINT")).toMatchObject({ code: 0 });
  await next.printed(/ended after/);
  expect(await log()).toMatchObject([
    { exit_code: 7, error: expect.stringContaining("stopped") },
    { attempt: 1, outcome: "delivered" },
  ]);
});

test("a runner that is killed outright takes its command with it", async () => {
  const { hand, run } = await withLane();
  await hand();
  const runner = run(LINGER);
  const [, ...pids] = await runner.printed(/pids (\d+) (\d+)/);
  expect(pids.filter(isAlive)).toHaveLength(2);

  await runner.kill("SIGKILL");
  await expect.poll(() => pids.filter(isAlive), PATIENTLY).toEqual([]);
});

test("it refuses an owner key and a command that is not there, and ends when its key is revoked", async () => {
  const { owner, asOwner, asAgent, run } = await withLane();

  expect(await complaint(["run", "--", "true"], asOwner)).toContain("must not be an owner key");
  expect(await complaint(["run", "--", "node agent.js"], asAgent)).toContain("separate words");
  expect(await complaint(["run"], asAgent)).toContain("Give a command");
  expect(await complaint(["run", "--agent", "claude", "--", "--output-format=text"], asAgent)).toContain("Leave out");

  const runner = run("");
  await runner.printed(/Connected/);
  await owner.revokeKey({ id: (await owner.listKeys({ lane: "agent" })).data[0]?.id as string });
  expect(await runner.ended).toMatchObject({ code: 1, stderr: expect.stringContaining("revoked") });
});

test.for([
  [
    "claude",
    "Bash(git *)",
    /"--tools","","--allowedTools","mcp__wakelane","--permission-mode"/,
    /"--tools","Bash","--allowedTools","mcp__wakelane","Bash\(git \*\)"/,
  ],
  ["codex", "shell_tool", /"read-only","--disable","shell_tool".*agents.enabled=false/, /"--enable","shell_tool"/],
  ["gemini", "read_file", /\[\\"mcp_wakelane_\*\\"\]/, /\[\\"mcp_wakelane_\*\\",\\"read_file\\"\]/],
] as const)(
  "--agent %s has our tools alone unless more are allowed, and no key on its command line",
  async ([host, tool, byDefault, withTool]) => {
    const { server, asAgent, hand } = await withLane();
    const bin = temporaryFolder();
    const files = `["policy.toml", ".gemini/settings.json"].filter(fs.existsSync).map((file) => fs.readFileSync(file, "utf8"))`;
    writeFileSync(
      join(bin, host),
      `#!${process.execPath}\nconst fs = require("fs");\nconsole.log("got " + JSON.stringify([process.argv, ${files}])); setInterval(() => {}, 1000);`,
    );
    chmodSync(join(bin, host), 0o755);
    await hand();

    for (const [more, expected] of [
      [[], byDefault],
      [["--allow-tool", tool], withTool],
    ] as const) {
      const runner = startProgram(["run", "--agent", host, ...more, "--", "--model", "m"], { ...asAgent, PATH: bin });
      const [, got] = await runner.printed(/^got (.*)\n/m);
      const { stderr } = await runner.kill("SIGTERM");

      expect(got).toMatch(expected);
      for (const part of [`${server.url}/mcp`, "WAKELANE_KEY", '"--model","m"']) expect(got).toContain(part);
      expect(got).not.toContain(asAgent.WAKELANE_KEY);
      expect(stderr.includes("server's own user")).toBe(more.length > 0);
    }
  },
);

test("with a service's bare PATH, the host is found in ~/.local/bin, and one on PATH still comes first", async () => {
  const { asAgent, hand } = await withLane();
  const asService = { ...asAgent, HOME: temporaryFolder(), PATH: temporaryFolder() };
  const ownPrograms = join(asService.HOME, ".local/bin");
  mkdirSync(ownPrograms, { recursive: true });
  await hand();

  expect(await complaint(["run", "--agent", "claude"], asService)).toContain(`on PATH or in ${ownPrograms}`);

  for (const folder of [ownPrograms, asService.PATH]) {
    const script = `#!${process.execPath}\nconsole.log("ran " + process.argv[1]); setInterval(() => {}, 1000);`;
    writeFileSync(join(folder, "claude"), script, { mode: 0o755 });
    const runner = startProgram(["run", "--agent", "claude"], asService);
    expect((await runner.printed(/^ran (.*)\n/m))[1]).toBe(join(folder, "claude"));
    await runner.kill("SIGTERM");
  }
});

test("send --wait prints the answer and takes it, or says why there is none", async () => {
  const { owner, asOwner, asAgent } = await withLane();
  const sending = startProgram(["send", "agent", "Count", "--wait"], asOwner);
  const [id] = await sending.printed(/note_\w+/);
  await shown(["close", id, "--result", "Forty-two"], asAgent);

  expect(await sending.ended).toMatchObject({ code: 0, stdout: expect.stringContaining("Forty-two") });
  expect((await owner.listHandoffs()).data).toEqual([]);
  expect(await complaint(["send", "agent", "Again", "--wait", "--timeout", "1"], asOwner)).toMatch(
    /no answer after 1 second.*no runner is connected/,
  );
});

test("it notices a connection that has died without a word, and asks again", async () => {
  const silent = createServer((socket) => socket.on("error", () => {}).resume());
  await once(silent.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void silent.close());
  const clock = new ManualClock(0);
  const { runner, events } = inProcess(
    createClient({ url: `http://127.0.0.1:${(silent.address() as AddressInfo).port}`, key: "k" }),
    clock,
  );
  const working = runner.work();

  await once(silent, "connection");
  clock.advance(4000);
  await expect
    .poll(() => events, PATIENTLY)
    .toEqual([{ event: "disconnected", cause: "The server has stopped answering." }]);
  const again = once(silent, "connection");
  clock.advance(250);
  await again;
  runner.stop("SIGTERM");
  await working;
});

test("after a sleep that outlasts its lease, it stops its command and then takes up the work anew", async () => {
  const world = await startWorld();
  const agent = await world.lane("agent");
  await world.owner.sendHandoff({ to: "agent", summary: "s" });
  const { runner, events, seen } = inProcess(agent, world.clock);
  const working = runner.work();
  await expect.poll(seen, PATIENTLY).toEqual(["connected", "started"]);

  world.clock.advance(10 * MINUTE);
  await expect.poll(seen, PATIENTLY).toEqual(["connected", "started", "lease_lost", "ended", "started"]);
  expect(events[3]).toMatchObject({ exit_code: 143 });
  runner.stop("SIGTERM");
  await working;
});

test("a command that its runner stops vouching for is killed, as when the runner freezes", async () => {
  const transcript = plainTranscript({ terminal: unread(), key: "k", keep() {} });
  const started = startCommand(new ManualClock(0), { program: findExecutable("sleep"), args: ["600"] }, "", [
    transcript,
    transcript,
  ]);

  started.mayLiveFor(1);
  expect(await started.ended).toBe(137);
});
