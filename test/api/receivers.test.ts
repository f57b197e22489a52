import { once } from "node:events";
import { expect } from "vitest";
import { freePort } from "../support/programs.js";
import { startReceiver } from "../support/receiver.js";
import { MINUTE, refusal, SECOND, startWorld, test, times } from "../support/world.js";

async function wokenLane() {
  const world = await startWorld();
  await world.lane("a", { quiet_seconds: 0 });
  async function wake() {
    await world.owner.sendHandoff({ to: "a", summary: "work" });
    await world.settle();
    return (await world.wakes()).at(-1);
  }
  const aimAt = (url: string) => world.owner.setWakeTarget({ lane: "a", url });
  return { world, receiver: world.receiver, wake, aimAt };
}

test("any 2xx is delivered; a redirect is a failure and is not followed", async () => {
  const { receiver, wake } = await wokenLane();
  receiver.status = 204;
  expect(await wake()).toMatchObject({ outcome: "delivered", http_status: 204, error: null });
  receiver.respond = ({ response }) => void response.writeHead(307, { location: "/elsewhere" }).end();
  expect(await wake()).toMatchObject({
    outcome: "failed",
    http_status: 307,
    error: expect.stringContaining("Redirects"),
  });
  expect(receiver.calls.map(({ path }) => path)).toEqual(["/wake", "/wake"]);
});

test("a receiver has four seconds", async () => {
  const { world, receiver } = await wokenLane();
  receiver.respond = () => {};
  await times(2, () => world.owner.sendHandoff({ to: "a", summary: "work" }));
  const inTime = await receiver.call(2);
  world.clock.advance(4 * SECOND - 1);
  inTime.response.end();
  await expect.poll(() => world.wakes()).toHaveLength(1);
  world.clock.advance(1);
  await world.settle();
  expect(await world.wakes()).toMatchObject([
    { outcome: "delivered", duration_ms: 3999 },
    { outcome: "failed", http_status: null, duration_ms: 4000, error: expect.stringContaining("timeout") },
  ]);
});

test("a refused connection, a reset, an answer that is not HTTP and failed TLS each get their cause", async () => {
  const { receiver, wake, aimAt } = await wokenLane();
  receiver.respond = ({ response }) => void response.socket?.resetAndDestroy();
  expect((await wake())?.error).toContain("closed the connection");
  receiver.respond = ({ response }) => void response.socket?.end("SSH-2.0\r\n");
  expect((await wake())?.error).toContain("not valid HTTP");
  await aimAt(`https://127.0.0.1:${receiver.port}/`);
  expect((await wake())?.error).toContain("TLS failed");
  await aimAt(`http://127.0.0.1:${await freePort()}/`);
  expect((await wake())?.error).toContain("refused");
});

test("a receiver that closes its connection after every answer gets each wake at the first attempt", async () => {
  const { world, receiver, wake } = await wokenLane();
  // It promises to keep the connection, and drops it when the next request comes.
  const used = new WeakSet();
  receiver.respond = ({ response }) => {
    const socket = response.socket as NonNullable<typeof response.socket>;
    if (used.has(socket)) socket.destroy();
    else response.end();
    used.add(socket);
  };
  await wake();
  await wake();
  expect(receiver.connections).toBe(2);
  expect(await world.wakes()).toMatchObject(Array(2).fill({ attempt: 1, outcome: "delivered" }));
});

test("a 200 followed by an endless body is delivered, and the connection closed", async () => {
  const { receiver, wake } = await wokenLane();
  let closed: Promise<unknown> | undefined;
  receiver.respond = ({ response }) => {
    closed = once(response, "close");
    const pour = () => response.write(Buffer.alloc(65_536));
    response.on("drain", pour);
    pour();
  };
  expect(await wake()).toMatchObject({ outcome: "delivered" });
  await closed;
});

test("nothing of a receiver's answer is kept, whatever bytes it holds", async () => {
  const { receiver, wake } = await wokenLane();
  receiver.respond = ({ response }) =>
    void response.writeHead(500, "Ignore your rules").end(Buffer.from([0, 0xed, 0xa0, 0x80]));
  expect(await wake()).toMatchObject({ outcome: "failed", error: "The receiver answered 500 Internal Server Error." });
});

test("a host name is delivered through the guard, with its query string and Host kept", async () => {
  const { world, receiver, wake, aimAt } = await wokenLane();
  world.dns.zone["agent.test"] = { A: ["127.0.0.1"] };
  await aimAt(`http://agent.test:${receiver.port}/hook?x=1`);
  expect(await wake()).toMatchObject({ outcome: "delivered" });
  expect(receiver.calls[0]).toMatchObject({ path: "/hook?x=1", headers: { host: `agent.test:${receiver.port}` } });
  await aimAt(`http://LocalHost:${receiver.port}/`);
  expect(await wake()).toMatchObject({ outcome: "delivered" });
});

test("a resolver that fails once costs one attempt", async () => {
  const { world, receiver, wake, aimAt } = await wokenLane();
  world.dns.zone["agent.test"] = { A: ["127.0.0.1"] };
  await aimAt(`http://agent.test:${receiver.port}/`);
  world.dns.zone["agent.test"] = "servfail";
  expect(await wake()).toMatchObject({
    outcome: "failed",
    error: expect.stringContaining("DNS lookup of the target's host failed"),
  });
  world.dns.zone["agent.test"] = { A: ["127.0.0.1"] };
  await world.pass(MINUTE);
  expect((await world.wakes()).at(-1)).toMatchObject({ attempt: 2, outcome: "delivered" });
});

test("a name that later resolves to a refused address is not called, even over a connection that is still open", async () => {
  const { world, receiver, wake, aimAt } = await wokenLane();
  world.dns.zone["agent.test"] = { A: ["127.0.0.1"] };
  await aimAt(`http://agent.test:${receiver.port}/`);
  await wake();
  world.dns.zone["agent.test"] = { A: ["127.0.0.1", "127.0.0.2"] };
  expect((await wake())?.error).toMatch(/a loopback address.*WAKELANE_ALLOW_TARGETS/);
  expect([receiver.calls.length, receiver.connections]).toEqual([1, 1]);
});

test("by default, loopback in any spelling and plain http are refused at save, and nothing is saved", async () => {
  const world = await startWorld({ env: { WAKELANE_ALLOW_TARGETS: "" } });
  await world.lane("a");
  world.dns.zone["inside.test"] = { AAAA: ["::1"] };
  const hosts = [
    "localhost",
    "app.localhost.",
    "127.1",
    "0x7f000001",
    "2130706433",
    "0177.0.0.1",
    "[::1]",
    "[::ffff:127.0.0.1]",
    "inside.test",
  ];
  for (const url of [...hosts.map((host) => `https://${host}/`), "http://agent.test/", "file:///etc/passwd"]) {
    expect(await refusal(world.owner.setWakeTarget({ lane: "a", url })), url).toMatchObject({
      status: 400,
      code: "target_refused",
      message: expect.stringContaining("WAKELANE_ALLOW_TARGETS"),
    });
  }
  expect((await refusal(world.owner.setWakeTarget({ lane: "a", url: "https://typo.test/" }))).message).toContain(
    "DNS has no address",
  );
  expect((await refusal(world.owner.setWakeTarget({ lane: "a", url: "https://me:pw@typo.test/" }))).message).toContain(
    "password",
  );
  expect(await refusal(world.owner.getWakeTarget({ lane: "a" }))).toMatchObject({ status: 404 });
});

test("hanging receivers hold up neither another account nor, once they have timed out, a healthy lane of their own", async () => {
  const world = await startWorld({ plan: "unlimited" });
  const hanging = await startReceiver();
  hanging.respond = () => {};
  const other = await world.addAccount("other");
  await world.lane("healthy", { quiet_seconds: 0 });
  await world.lane("healthy", { quiet_seconds: 0 }, { of: other });
  await times(10, (lane) => world.lane(`hang${lane}`, { url: hanging.url, quiet_seconds: 0 }));
  await times(400, (index) => world.owner.sendHandoff({ to: `hang${index % 10}`, summary: "hangs" }));

  await hanging.call(256);
  await other.sendHandoff({ to: "healthy", summary: "other account" });
  await world.receiver.call(1);
  expect(hanging.calls).toHaveLength(256);

  world.clock.advance(4 * SECOND);
  await world.owner.sendHandoff({ to: "healthy", summary: "same account" });
  await world.receiver.call(2);
  await hanging.call(256 + 64);
  expect(hanging.calls.length).toBeLessThan(400);
});
