import { expect } from "vitest";
import { createClient } from "../../src/client/index.js";
import { refusal, startWorld, test } from "../support/world.js";

/** The owner's client, whose first answers are spoiled on their way back. */
async function startWithFaults(...faults: (() => Response)[]) {
  const world = await startWorld();
  await world.lane("coder");
  const requests: string[] = [];
  const client = createClient({
    url: world.server.url,
    key: world.owner.key,
    async fetch(url, init) {
      requests.push(String(url));
      const response = await fetch(url, init);
      return faults.shift()?.() ?? response;
    },
  });
  return { client, requests, owner: world.owner };
}

function lost(): never {
  throw new TypeError("fetch failed");
}
const cutOff = () => new Response('{"id', { status: 201 });
const busy = (seconds: string) => () => new Response("Busy", { status: 503, headers: { "retry-after": seconds } });

test("a send whose answers are lost is made once, and the same send again is a new one", async () => {
  const { client, owner } = await startWithFaults(lost, cutOff, busy("0"));

  const first = await client.sendHandoff({ to: "coder", summary: "Build it" });
  const second = await client.sendHandoff({ to: "coder", summary: "Build it" });

  expect((await owner.listHandoffs({ lane: "coder" })).data.map(({ id }) => id)).toEqual([first.id, second.id]);
});

test("a read is given up after three retries, and at once if the server asks for a long wait", async () => {
  const { client, requests } = await startWithFaults(lost, lost, lost, lost, busy("600"));

  expect(await refusal(client.whoami())).toMatchObject({ code: "unreachable" });
  expect(requests).toHaveLength(4);
  await expect(client.whoami()).rejects.toMatchObject({ status: 503, retryAfterSeconds: 600 });
  expect(requests).toHaveLength(5);
});

test("a call that is not safe to repeat, the stream and a refusal are each one request", async () => {
  const { client, requests } = await startWithFaults(lost, lost);

  expect(await refusal(client.createLane({ name: "new" }))).toMatchObject({ code: "unreachable" });
  expect(await refusal(client.readStream({ handoffs: true }))).toMatchObject({ code: "unreachable" });
  expect(await refusal(client.getHandoff({ id: "note_0" }))).toMatchObject({ code: "not_found" });
  expect(requests).toHaveLength(3);
});
