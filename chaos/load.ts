import { setTimeout as pause } from "node:timers/promises";
import { createTransport } from "nodemailer";
import { createClient } from "../src/client/client.js";
import type { CallOptions, Client, WakeBody } from "../src/client/index.js";
import type { DeliverySummary } from "../src/contract/deliveries.js";
import type { StreamEvent } from "../src/contract/subscriptions.js";
import { isoTime } from "../src/platform/time.js";
import type { Dice } from "./dice.js";
import { diceFor } from "./dice.js";
import { callHook } from "./hook-call.js";
import type { Ledger } from "./ledger.js";
import { type Mailboxes, TIDIED } from "./mailboxes.js";
import type { Node } from "./nodes.js";

export const SENDER = "ann@friend.test";
const GIVES_UP_MS = 2500;
/** Long enough for a node to die meanwhile. */
const LONGEST_WAIT_MS = 6000;
/** This client's handoffs are left open, so that each must come back. */
const SNOOZER = "snooze";

/** Clients as careful users write them: each keeps to a node while that answers, and otherwise tries another. */
export class Load {
  readonly #agents: Dice;
  readonly #redeliverer: Dice;
  /** By client, each of which has its own dice. */
  readonly #nodeOf = new Map<Dice, Node>();
  #isSending = true;
  #isReading = true;
  readonly #underWay: Promise<unknown>[] = [];

  constructor(
    private readonly seed: number,
    private readonly nodes: Node[],
    private readonly keys: Record<string, string>,
    private readonly ledger: Ledger,
  ) {
    this.#agents = diceFor(seed, "agents");
    this.#redeliverer = diceFor(seed, "redeliveries");
  }

  start(ownerKey: string, hookIds: string[]) {
    for (let client = 0; client < 6; client++)
      this.#underWay.push(
        this.#keepSending(`handoff ${client}`, this.#hand),
        this.#keepSending(`mail ${client}`, this.#mail),
      );
    this.#underWay.push(
      this.#keepSending("later", (dice, lane, summary) => this.#handLater(ownerKey, dice, lane, summary)),
      this.#keepSending(SNOOZER, this.#snooze),
      this.#keepSending("hook", (dice, _lane, event) => this.#callHook(dice, dice.pick(hookIds), event)),
    );
    return Object.keys(this.keys).map((lane) => this.#follow(lane));
  }

  /** Mail reaches the mailboxes until the signal fires, whether or not Dovecot is up. */
  async fill(mailboxes: Mailboxes, signal: AbortSignal) {
    const dice = diceFor(this.seed, "mailboxes");
    for (; !signal.aborted; await pause(dice.share() * 400)) mailboxes.deliverToAny(dice);
  }

  /** The owner deletes each delivery of one mailbox on sight. */
  async tidy(ownerKey: string) {
    const dice = diceFor(this.seed, "owner");
    for (; this.#isReading; await pause(100)) {
      const { data } = await this.#ask(dice, ownerKey, (client, options) =>
        client.listDeliveries({ address: TIDIED, status: "delivered", limit: 50 }, options),
      );
      const seen = (data as DeliverySummary[]).map(({ id, subject }) => ({ id, subject }));
      if (seen.length === 0) continue;
      this.ledger.sightings.push(...seen);
      const ids = seen.map(({ id }) => id);
      await this.#ask(dice, ownerKey, (client, options) => client.deleteDeliveries({ ids }, options));
    }
  }

  /** Agents close some of what they are woken for, and claim some and then die. */
  act({ lane, handoffs }: WakeBody) {
    for (const { handoff_id: id, summary } of handoffs) {
      if (summary.startsWith(SNOOZER)) continue;
      const agent = createClient({
        retries: 0,
        url: this.#agents.pick(this.nodes).url,
        key: this.keys[lane] as string,
      });
      const options = { signal: AbortSignal.timeout(GIVES_UP_MS) };
      const choice = this.#agents.share();
      if (choice < 0.5) agent.closeHandoff({ id }, options).catch(() => {});
      if (choice <= 0.95) continue;
      const { claims } = this.ledger;
      claims.push(id);
      agent
        .claimHandoff({ id, lease_seconds: 1 }, options)
        .catch(({ status }) => status === 409 && claims.splice(claims.lastIndexOf(id), 1));
    }
  }

  async stopSending() {
    this.#isSending = false;
    await Promise.all(this.#underWay);
  }

  stopReading() {
    this.#isReading = false;
  }

  async #keepSending(client: string, send: (dice: Dice, lane: string, text: string) => Promise<unknown>) {
    const dice = diceFor(this.seed, client);
    for (let count = 0; this.#isSending; count++) {
      await send(dice, dice.pick(Object.keys(this.keys)), `${client} ${count}`);
      await pause(dice.share() * 40);
    }
  }

  readonly #hand = async (dice: Dice, to: string, summary: string) => {
    const key = dice.pick(Object.values(this.keys));
    const { id } = await this.#ask(dice, key, (client, options) =>
      client.sendHandoff({ to, summary }, { ...options, idempotencyKey: summary }),
    );
    this.ledger.handoffs.push({ id, lane: to, summary });
    return id;
  };

  /** The owner sends these, as a lane that set so many would meet the limit on hops. */
  async #handLater(ownerKey: string, dice: Dice, to: string, summary: string) {
    const until = someTime(dice);
    const { id } = await this.#ask(dice, ownerKey, (client, options) =>
      client.sendHandoff({ to, summary, deliver_at: isoTime(until) }, { ...options, idempotencyKey: summary }),
    );
    this.ledger.handoffs.push({ id, lane: to, summary });
    this.ledger.later.push({ id, until });
  }

  readonly #snooze = async (dice: Dice, lane: string, summary: string) => {
    const snooze = { id: await this.#hand(dice, lane, summary), until: someTime(dice), tries: 0 };
    await this.#ask(dice, this.keys[lane] as string, (client, options) => {
      snooze.tries++;
      return client.snoozeHandoff({ id: snooze.id, until: isoTime(snooze.until) }, options);
    });
    this.ledger.snoozes.push(snooze);
  };

  /** Two deliveries race, each to a node of its own choice, and a third may follow. */
  async #callHook(dice: Dice, hookId: string, event: string) {
    const deliver = (sender: Dice) =>
      this.#untilAnswered(
        sender,
        ({ url }) => callHook(url, hookId, event, AbortSignal.timeout(GIVES_UP_MS)),
        mayPassOverHttp,
      );
    await Promise.all([deliver(dice), deliver(this.#redeliverer)]);
    this.ledger.hookCalls.push(event);
    // The pause also spreads over the faults the few calls that a hook hands over without holding them.
    await pause(dice.share() * 200);
    if (dice.chance(0.5)) await deliver(this.#redeliverer);
  }

  readonly #mail = async (dice: Dice, lane: string, subject: string) => {
    const envelope = { from: SENDER, to: `${lane}@chaos.wakelane.localhost` };
    const raw = `From: ${SENDER}\r\nSubject: ${subject}\r\n\r\nHello\r\n`;
    const patience = { connectionTimeout: GIVES_UP_MS, greetingTimeout: GIVES_UP_MS, socketTimeout: GIVES_UP_MS };
    await this.#untilAnswered(
      dice,
      ({ smtpPort }) =>
        createTransport({ host: "127.0.0.1", port: smtpPort, ...patience }).sendMail({
          envelope,
          raw,
        }),
      ({ responseCode = 0 }) => responseCode < 500,
    );
    this.ledger.mails.push({ lane, subject });
  };

  async #follow(lane: string) {
    const dice = diceFor(this.seed, `stream ${lane}`);
    const events: StreamEvent[] = [];
    this.ledger.streams[lane] = events;
    for (let cursor: string | undefined; this.#isReading; ) {
      const page = await this.#ask(dice, this.keys[lane] as string, (client, options) =>
        client.readStream({ cursor, handoffs: true, wait: 1 }, options),
      );
      events.push(...page.data);
      const { heardAt } = this.ledger;
      for (const { object_id: id } of page.data.map(({ data }) => data))
        heardAt[id] = [...(heardAt[id] ?? []), Date.now()];
      cursor = page.next_cursor;
    }
  }

  #ask<T>(dice: Dice, key: string, call: (client: Client, options: CallOptions) => Promise<T>) {
    return this.#untilAnswered(
      dice,
      ({ url }) => call(createClient({ retries: 0, url, key }), { signal: AbortSignal.timeout(GIVES_UP_MS) }),
      mayPassOverHttp,
    );
  }

  async #untilAnswered<T>(
    dice: Dice,
    attempt: (node: Node) => Promise<T>,
    mayPass: (error: { status?: number; responseCode?: number }) => boolean,
  ) {
    for (; ; await pause(50)) {
      const node = this.#nodeOf.get(dice) ?? dice.pick(this.nodes);
      this.#nodeOf.delete(dice);
      try {
        const answer = await attempt(node);
        // Now and then it moves on anyway, or a node that is back would get no load.
        if (dice.share() > 0.02) this.#nodeOf.set(dice, node);
        return answer;
      } catch (error) {
        if (!mayPass(error as never)) throw error;
      }
    }
  }
}

/** A 500 would be a fault of ours, and ends the run. */
function mayPassOverHttp({ status = 0 }: { status?: number }) {
  return status === 503 || status < 300;
}

function someTime(dice: Dice) {
  return Date.now() + Math.round(dice.share() * LONGEST_WAIT_MS);
}
