import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import type { Caller } from "../../accounts/caller.js";
import type { Clock } from "../../platform/clock.js";
import { ALWAYS_ADMITTED, ByteBudget, Claim, type Holder } from "./byte-budget.js";

declare module "fastify" {
  interface FastifyRequest {
    inFlight: InFlight;
  }
}

/** Ties a claim on the node's memory to the life of one request. */
class InFlight {
  /** For a route whose callers have no key. It must be set before the claim is first used. */
  holder: Holder | undefined;
  #claim: Claim | undefined;
  /** A handler keeps what it was given until it is done, even if the client has hung up. */
  #isHandling = false;
  #isClosed = false;

  constructor(
    private readonly budget: ByteBudget,
    private readonly reply: FastifyReply,
  ) {}

  /** Made at first use, so that a small request costs nothing. */
  get claim(): Claim {
    if (!this.#claim) {
      const caller: Caller | undefined = this.reply.request.caller;
      const { socket } = this.reply.request.raw;
      const holder = this.holder ?? { lane: caller?.lane.id, account: caller?.account.id };
      this.#claim = new Claim(this.budget, holder, () => socket.destroy());
      // An answer that is queued behind another on its connection gets no `close` of its own.
      const onClose = (): void => {
        socket.off("close", onClose);
        this.#isClosed = true;
        this.#endIfOver();
      };
      this.reply.raw.once("close", onClose);
      socket.once("close", onClose);
      if (socket.destroyed) onClose();
    }
    return this.#claim;
  }

  handle<T>(handler: () => T): T {
    const result = handler();
    if (result instanceof Promise) {
      this.#isHandling = true;
      const done = (): void => {
        this.#isHandling = false;
        this.#endIfOver();
      };
      result.then(done, done);
    }
    return result;
  }

  /** An answer stays in memory until the client has read it. One to a write is never refused, as the write is done. */
  answerWith(text: string): void {
    const { method } = this.reply.request;
    if (method === "GET" && text.length > ALWAYS_ADMITTED) this.claim.resize(text.length);
    this.#claim?.waitForClient();
  }

  #endIfOver(): void {
    if (!this.#isClosed || this.#isHandling) return;
    const { request, raw, sent } = this.reply;
    request.body = undefined;
    // The MCP library returns when its client hangs up, while the tool works on. That room is taken back as a stalled client's is.
    if (sent && !raw.writableEnded) this.#claim?.waitForClient();
    else this.#claim?.end();
  }
}

/** Puts every route that is added after this under one budget. */
export function budgetBytesInFlight(app: FastifyInstance, clock: Clock): void {
  const budget = new ByteBudget(clock);
  app.decorateRequest("inFlight");
  app.addHook("onRequest", (request, reply, done) => {
    request.inFlight = new InFlight(budget, reply);
    done();
  });
  app.addHook("onRoute", (route) => {
    const { handler } = route;
    route.handler = function (request: FastifyRequest, reply: FastifyReply) {
      return request.inFlight.handle(() => handler.call(this, request, reply));
    };
  });
  app.addHook("onSend", (request, _reply, payload, done) => {
    if (typeof payload === "string") request.inFlight?.answerWith(payload);
    done();
  });
}
