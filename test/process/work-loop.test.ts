import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished } from "vitest";
import { findProgram, freePort } from "../support/programs.js";
import { MINUTE, startWorld, test, times } from "../support/world.js";
import { PATIENTLY } from "./running.js";

const CHECKOUT = fileURLToPath(new URL("../..", import.meta.url));

/** Each prints the pieces that it starts. At its first try it holds "hold" until it is aborted, throws at "throw", and returns no proper result at "data". */
const PROGRAMS = {
  node: [
    process.execPath,
    "--input-type=module",
    "-e",
    `import { once } from "node:events";
    import { createClient, work } from "wakelane/client";
    const stop = new AbortController();
    process.once("SIGINT", () => stop.abort());
    await work(createClient({ url: process.env.WAKELANE_URL, key: process.env.WAKELANE_KEY }), async (piece, signal) => {
      console.log(piece.summary);
      if (piece.attempt === 1 && piece.summary === "throw") throw new Error("No");
      if (piece.attempt === 1 && piece.summary === "data") return { answer: 42 };
      if (piece.summary === "empty") return {};
      if (piece.summary === "fail") return { id: piece.id, outcome: "failed" };
      if (piece.attempt === 1 && piece.summary === "hold") await once(signal, "abort");
      return "did " + piece.summary;
    }, { signal: stop.signal, graceSeconds: 0 });`,
  ],
  python: [
    findProgram("python3"),
    "-Buc",
    `
from examples.wakelane_loop import Client, work
def handle(piece, aborted):
    print(piece["summary"])
    if piece["attempt"] == 1 and piece["summary"] == "throw": raise ValueError("No")
    if piece["attempt"] == 1 and piece["summary"] == "data": return {"answer": 42}
    if piece["summary"] == "empty": return {}
    if piece["summary"] == "fail": return {"id": piece["id"], "outcome": "failed"}
    if piece["attempt"] == 1 and piece["summary"] == "hold": aborted.wait()
    return "did " + piece["summary"]
work(Client(), handle, grace_seconds=0)`,
  ],
};

async function startTeam([command, ...args]: (string | undefined)[]) {
  const world = await startWorld({ env: { WAKELANE_PORT: String(await freePort()) } });
  const { owner } = world;
  const coder = await world.lane("coder");
  function startLoop() {
    const env = { WAKELANE_URL: world.server.url, WAKELANE_KEY: coder.key };
    const child = spawn(command as string, args as string[], { cwd: CHECKOUT, env });
    const [started, errors] = [[] as string[], [] as string[]];
    createInterface(child.stdout).on("line", (line) => started.push(line));
    createInterface(child.stderr).on("line", (line) => errors.push(line));
    const ended = once(child, "close").then(([code]) => code);
    const kill = (signal: NodeJS.Signals) => {
      child.kill(signal);
      return ended;
    };
    onTestFinished(async () => void (await kill("SIGKILL")));
    return {
      started,
      errors,
      ended,
      kill,
      starts: (summary: string) => expect.poll(() => started, PATIENTLY).toContain(summary),
    };
  }
  const results = async () => (await owner.listHandoffs()).data.map(({ summary }) => summary).sort();
  return {
    world,
    owner,
    coder,
    startLoop,
    send: (summary: string, body?: string) => owner.sendHandoff({ to: "coder", summary, body }),
    expectResults: (summaries: string[]) => expect.poll(results, PATIENTLY).toEqual(summaries.toSorted()),
  };
}

for (const [language, program] of Object.entries(PROGRAMS)) {
  const testIfInstalled = test.skipIf(!program[0]);

  testIfInstalled(`two loops in ${language} handle each piece once while one of them is killed`, async () => {
    const { world, startLoop, send, expectResults } = await startTeam(program);
    const loops = [startLoop(), startLoop()];
    const summaries = await times(12, async (index) => (await send(`piece ${index}`)).summary);
    const results = summaries.map((summary) => `did ${summary}`);
    await expectResults(results);
    await send("hold");
    const holder = () => loops.find(({ started }) => started.includes("hold"));
    await expect.poll(holder, PATIENTLY).toBeDefined();

    await holder()?.kill("SIGKILL");
    await world.pass(MINUTE);

    await expectResults([...results, "did hold"]);
    await expect
      .poll(() => loops.flatMap(({ started }) => started).sort(), PATIENTLY)
      .toEqual([...summaries, "hold", "hold"].sort());
  });

  testIfInstalled(`a loop in ${language} does not call work done whose answer it cannot send`, async () => {
    const { owner, startLoop, send } = await startTeam(program);
    const loop = startLoop();

    const { id } = await send("data");

    await expect.poll(async () => (await owner.explain({ id })).state, PATIENTLY).toBe("runs_failing");
    await expect.poll(() => loop.errors.join(), PATIENTLY).toContain("A handler must return");
    for (const [summary, outcome] of Object.entries({ empty: "done", fail: "failed" })) {
      const sent = await send(summary);
      await expect.poll(() => owner.getHandoff({ id: sent.id }), PATIENTLY).toMatchObject({ outcome });
    }
  });

  testIfInstalled(`a loop in ${language} outlives a restart, a cancel and a throw, and stops cleanly`, async () => {
    const { world, owner, coder, startLoop, send, expectResults } = await startTeam(program);
    const loop = startLoop();
    const held = await send("hold");
    await loop.starts("hold");
    await world.restart();
    // The first call may meet a connection to the old server.
    await expect.poll(() => owner.cancelHandoff({ id: held.id }), PATIENTLY).toBeDefined();

    const { id } = await send("throw");
    await expect.poll(async () => (await owner.explain({ id })).state, PATIENTLY).toBe("runs_failing");
    await world.pass(MINUTE);
    await expectResults(["did throw"]);

    const last = await send("hold");
    await expect.poll(() => loop.started, PATIENTLY).toEqual(["hold", "throw", "throw", "hold"]);
    expect(await loop.kill("SIGINT")).toBe(0);
    expect((await coder.takeWork({ claim_id: "wrk_0123456789abcdef" })).piece).toMatchObject({
      id: last.id,
      attempt: 1,
    });
  });
}

test.skipIf(!PROGRAMS.python[0])(
  "the example in Python answers, and ends with the reason when its key is revoked",
  async () => {
    const { owner, coder, startLoop, send, expectResults } = await startTeam([
      PROGRAMS.python[0],
      "-B",
      "examples/stock.py",
    ]);
    const loop = startLoop();
    await send("Check the stock", "Any bolts?");
    await expectResults(["We have 120 bolts in stock."]);

    await owner.revokeKey({ id: coder.keyId });

    expect(await loop.ended).toBe(1);
    expect(loop.errors.at(-1)).toContain("This key was revoked");
  },
);

test.skipIf(!PROGRAMS.python[0])("a handler in Python can be async", async () => {
  const program = `
from examples.wakelane_loop import Client, work
async def handle(piece, aborted): return "did " + piece["summary"]
work(Client(), handle)`;
  const { startLoop, send, expectResults } = await startTeam([PROGRAMS.python[0], "-Buc", program]);
  startLoop();

  await send("it");

  await expectResults(["did it"]);
});
