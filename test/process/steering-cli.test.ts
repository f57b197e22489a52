import { expect } from "vitest";
import { startProgram, wakelane } from "../support/cli.js";
import { runnerOf } from "../support/runs.js";
import { MINUTE, SECOND, startWorld, test } from "../support/world.js";
import { complaint, type Env, shown } from "./commands.js";

async function startTeam() {
  const world = await startWorld();
  const { owner } = world;
  const [planner, coder, senior] = [await world.lane("planner"), await world.lane("coder"), await world.lane("senior")];
  const as = ({ key }: { key: string }) => ({ WAKELANE_URL: world.server.url, WAKELANE_KEY: key });

  /** `send --wait`, once it has sent. */
  async function startWaiting(env: Env, ...more: string[]) {
    const program = startProgram(["send", "coder", "Build it", "--wait", ...more], env);
    const [id] = await program.printed(/note_\w+/);
    // What happens between two of its requests is seen when the second has run out.
    async function ended() {
      const hasEnded = () => world.pass(SECOND).then(() => program.child.exitCode !== null);
      await expect.poll(hasEnded, { timeout: 30_000 }).toBe(true);
      return program.ended;
    }
    return { id, ended };
  }
  async function stall() {
    for (let count = 0; count < 4; count++) {
      await runnerOf(coder).run(undefined, { exit_code: 1 });
      await world.pass(10 * MINUTE);
    }
  }
  const envs = { asOwner: as(owner), asPlanner: as(planner), asCoder: as(coder), asSenior: as(senior) };
  return { world, owner, planner, coder, startWaiting, stall, ...envs };
}

test("send --wait goes on through a move, and exits 1 with the reason when the work fails", async () => {
  const { planner, startWaiting, asPlanner, asSenior } = await startTeam();
  const { id, ended } = await startWaiting(asPlanner);

  expect(await shown(["reassign", id, "Senior"], asPlanner)).toBe(`${id} is now with senior.\n`);
  expect(await shown(["close", id, "--failed", "--result", "No \x1b[2Jcompiler"], asSenior)).toContain("as failed");

  const stderr = expect.stringContaining(`senior closed ${id} as failed: No \uFFFD[2Jcompiler`);
  expect(await ended()).toMatchObject({ code: 1, stdout: "", stderr });
  expect((await planner.listHandoffs()).data).toEqual([]);
  expect(await shown(["inbox", "--closed"], asSenior)).toContain("closed, failed");
  expect(await shown(["inbox", id], asSenior)).toMatch(/outcome +failed/);
});

test("send --wait exits 1 when the work is cancelled, called off or deleted", async () => {
  const { owner, planner, startWaiting, asOwner, asPlanner, asCoder } = await startTeam();
  const failsWith = (text: string) => ({ code: 1, stderr: expect.stringContaining(text) });

  const cancelled = await startWaiting(asPlanner);
  await shown(["cancel", cancelled.id, "--reason", "Not now"], asOwner);
  expect(await cancelled.ended()).toMatchObject(failsWith("was cancelled by owner: Not now"));
  expect(await shown(["close", cancelled.id], asCoder)).toBe(`${cancelled.id} had been cancelled.\n`);

  const later = await startWaiting(asPlanner, "--in", "3d");
  await planner.callOff({ id: later.id });
  expect(await later.ended()).toMatchObject(failsWith("was cancelled, with no reason given"));

  const deleted = await startWaiting(asPlanner);
  await owner.deleteThread({ id: (await owner.getNote({ id: deleted.id })).thread_id });
  expect(await deleted.ended()).toMatchObject(failsWith("was deleted"));
  expect((await planner.listHandoffs()).data).toEqual([]);
});

test("send --wait --json gives the handoff as it is at the end", async () => {
  const { planner, asPlanner } = await startTeam();
  const send = ["send", "coder", "Build it", "--idempotency-key", "once", "--json"];
  await planner.cancelHandoff({ id: JSON.parse(await shown(send, asPlanner)).id });

  const { code, stdout, stderr } = await wakelane([...send, "--wait"], asPlanner);

  expect([code, JSON.parse(stdout), JSON.parse(stderr)]).toMatchObject([
    1,
    { status: "closed", outcome: "cancelled", answer: null },
    { error: { code: "cancelled" } },
  ]);
});

test("a stall ends the wait of a lane and of the owner, leaves no notice, and is tried again", async () => {
  const { world, planner, startWaiting, stall, asOwner, asPlanner } = await startTeam();
  const waits = [await startWaiting(asPlanner), await startWaiting(asOwner)] as const;

  await stall();

  for (const { id, ended } of waits)
    expect(await ended()).toMatchObject({ code: 1, stderr: expect.stringContaining(`${id} has stalled`) });
  await world.settle();
  expect((await planner.listHandoffs()).data).toEqual([]);
  for (const only of [[waits[0].id], []])
    expect(await shown(["lane", "retry", "coder", ...only], asOwner)).toBe("Gave 1 piece of work another try.\n");
});

test("pausing a lane and pausing a key each point to the other", async () => {
  const { owner, asOwner } = await startTeam();
  const id = (await owner.listKeys({ lane: "coder" })).data[0]?.id ?? "";
  const isPaused = async () => (await owner.listLaneStates({ name: "coder" })).data[0]?.paused;

  expect(await complaint(["lane", "pause", id], asOwner)).toContain("use `lane pause-key`");
  expect(await complaint(["lane", "pause-key", "coder"], asOwner)).toContain("use `lane pause`");
  expect(await shown(["lane", "pause", "coder"], asOwner)).toContain("Its keys are not refused");
  expect(await isPaused()).toBe(true);

  await owner.updateKey({ id, paused: true });
  expect(await shown(["lane", "resume", "coder"], asOwner)).toContain(`lane resume-key ${id}`);
  expect(await isPaused()).toBe(false);
});

test("send --wait on work that was reopened passes over its earlier result, and keeps to its timeout", async () => {
  const { owner, planner, coder, startWaiting, asPlanner } = await startTeam();
  const first = await startWaiting(asPlanner, "--idempotency-key", "once");
  await coder.closeHandoff({ id: first.id, outcome: "failed", result: "No disk" });
  await first.ended();
  await owner.reopenHandoff({ id: first.id });

  const impatient = await startWaiting(asPlanner, "--idempotency-key", "once", "--timeout", "1");
  expect(await impatient.ended()).toMatchObject({ code: 1, stderr: expect.stringContaining("no answer after") });

  await coder.closeHandoff({ id: first.id, result: "Built" });
  const last = await startWaiting(asPlanner, "--idempotency-key", "once");
  expect(await last.ended()).toMatchObject({ code: 0, stdout: expect.stringContaining("Built") });
  expect((await planner.listHandoffs()).data).toEqual([]);
});
