import { expect } from "vitest";
import { refusal, startWorld, test, times } from "../support/world.js";

test("a lane can have several keys, each paused, resumed or revoked by itself", async () => {
  const world = await startWorld();
  const { owner } = world;
  const first = await world.lane("a");
  const second = world.clientFor((await owner.createKey({ lane: "a", label: "laptop" })).key);

  await owner.updateKey({ id: first.keyId, paused: true });
  expect(await refusal(first.whoami())).toMatchObject({ status: 403, code: "key_paused" });
  await owner.updateKey({ id: first.keyId, paused: false });
  expect(await first.whoami()).toEqual({ account: "acme", lane: "a", key_id: first.keyId, is_owner: false });

  await owner.revokeKey({ id: first.keyId });
  expect(await refusal(first.whoami())).toMatchObject({ status: 401, message: expect.stringContaining("revoked") });
  expect(await refusal(owner.updateKey({ id: first.keyId, paused: false }))).toMatchObject({ status: 409 });
  expect(await second.whoami()).toMatchObject({ lane: "a" });
  expect((await owner.listKeys({ lane: "a" })).data).toMatchObject([
    { status: "revoked" },
    { status: "active", label: "laptop" },
  ]);
});

test("the owner cannot lock themselves out, even with two requests at once", async () => {
  const world = await startWorld();
  const { key_id: first } = await world.owner.whoami();
  expect(await refusal(world.owner.updateKey({ id: first, paused: true }))).toMatchObject({ code: "last_owner_key" });
  const second = await world.operator.newOwnerKey("acme");
  const answers = await Promise.allSettled([
    world.owner.revokeKey({ id: second.key_id }),
    world.clientFor(second.owner_key).revokeKey({ id: first }),
  ]);
  expect(answers.map(({ status }) => status).sort()).toEqual(["fulfilled", "rejected"]);
});

test("a lane's name ignores case and spaces, is taken once, and cannot be a reserved one", async () => {
  const { owner } = await startWorld();
  const answers = await times(5, () =>
    owner.createLane({ name: " Planner " }).then(
      ({ name }) => name,
      ({ code }) => code,
    ),
  );
  expect(answers.sort()).toEqual([...Array(4).fill("lane_exists"), "planner"]);
  expect(await owner.sendHandoff({ to: "PLANNER ", summary: "x" })).toMatchObject({ to: "planner" });
  expect(await owner.createKey({ lane: "Planner" })).toMatchObject({ lane: "planner" });
  for (const name of ["Owner", "wakelane"])
    expect(await refusal(owner.createLane({ name }))).toMatchObject({ status: 409 });
  expect(await refusal(owner.createKey({ lane: "owner" }))).toMatchObject({ status: 400 });
  expect((await owner.listLanes()).data.map(({ name }) => name)).toEqual(["owner", "planner"]);
});
