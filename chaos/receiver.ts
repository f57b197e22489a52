import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import type { WakeBody } from "../src/contract/wake.js";
import type { Dice } from "./dice.js";
import type { Ledger } from "./ledger.js";

function keepWriting(response: ServerResponse, write: () => void) {
  const timer = setInterval(write, 20);
  response.on("close", () => clearInterval(timer));
}

/** Each says whether it amounts to a 2xx. */
const MANNERS = {
  answer: (response: ServerResponse) => Boolean(response.end()),
  refuse: (response: ServerResponse) => !response.writeHead(500).end(),
  hang: () => false,
  reset: (response: ServerResponse) => !response.socket?.resetAndDestroy(),
  drip(response: ServerResponse) {
    response.socket?.write("HTTP/1.1 200 OK\r\nx-slow: ");
    keepWriting(response, () => response.socket?.write("."));
    return false;
  },
  neverEnd(response: ServerResponse) {
    keepWriting(response, () => response.write("x".repeat(4096)));
    return true;
  },
};
const ODDS = [...Array(20).fill("answer"), ...Object.keys(MANNERS)] as (keyof typeof MANNERS)[];

/** Takes wakes and subscriptions' events, and misbehaves at one call in five until it is calmed. */
export async function startReceiver(dice: Dice, ledger: Ledger, onWoken: (wake: WakeBody) => void) {
  let isCalm = false;
  const server = createServer(async (request, response) => {
    const body = await text(request).then(JSON.parse, () => undefined);
    if (!body) return;
    if (body.data?.challenge) return void response.end(JSON.stringify(body.data));

    const answered2xx = MANNERS[isCalm ? "answer" : dice.pick(ODDS)](response);
    if (body.type === "message.received" && answered2xx) ledger.told.push(body.data.object_id);
    if (body.data) return;
    const wake: WakeBody = body;
    ledger.wakes.push({
      batchId: wake.batch_id,
      handoffIds: wake.handoffs.map(({ handoff_id }) => handoff_id),
      answered2xx,
      at: Date.now(),
    });
    if (answered2xx && !isCalm) onWoken(wake);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/`,
    calm() {
      isCalm = true;
    },
    close: () => server.close().closeAllConnections(),
  };
}
