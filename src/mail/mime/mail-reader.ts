import { availableParallelism } from "node:os";
import type { Clock } from "../../platform/clock.js";
import { codeOf } from "../../platform/errors.js";
import { SECOND } from "../../platform/time.js";
import type { Check, Evidence, Lookup, VerdictSource } from "./authentication.js";
import type { Envelope } from "./dns-checks.js";
import type * as tasks from "./examine.js";
import type { Party } from "./fair-turns.js";
import { ReadingThreads } from "./reading-threads.js";

/** A larger message is read in a worker thread, where it cannot delay a wake. */
const LARGEST_ON_MAIN_THREAD = 24 * 1024;
/** Messages up to this size, which most are, have a thread of their own. So they never wait for a large one. */
const LARGEST_ORDINARY = 256 * 1024;
/** For large messages. One core stays free for wakes, and each thread can take some hundred megabytes. */
const THREADS = Math.min(2, Math.max(1, availableParallelism() - 1));
const DNS_DEADLINE_MS = 10 * SECOND;
/** What callers ask for, such as a send or a download, takes its turns as one party. */
const CALLERS: Party = ["callers"];

type Task = "examine" | "replyText" | "attachments" | "html" | "page" | "compose";

export type Reading = Omit<tasks.Examined, "dkim"> & { evidence: Evidence };

/** Parses and composes messages, and checks their senders. Its libraries and threads are loaded on demand. */
export class MailReader {
  readonly #ordinary: ReadingThreads;
  readonly #large: ReadingThreads;
  #modules: ReturnType<typeof loadModules> | undefined;

  constructor(
    private readonly lookup: Lookup,
    private readonly clock: Clock,
  ) {
    this.#ordinary = new ReadingThreads(1, clock);
    this.#large = new ReadingThreads(THREADS, clock);
  }

  /**
   * For mail from outside. A message that will not parse still resolves, marked as unreadable.
   * `partyOf` is asked if the message needs a thread, and so may have to wait for its turn.
   * `earlier` has the texts that it may quote.
   */
  async read(
    raw: Uint8Array,
    envelope: Envelope,
    earlier: string[],
    partyOf: (spf: Check) => Promise<Party>,
    verdictSource?: VerdictSource,
  ): Promise<Reading> {
    const { fetchDkimKeys, checkSpf, dmarcPolicies, providerVerdict } = await this.load();
    const verdict = verdictSource && providerVerdict(raw, verdictSource);
    // SPF can take several lookups, one after another, so the rest goes on meanwhile. Its failure is thrown below.
    const spf = verdict ? Promise.resolve(verdict.spf) : this.#withDns((lookup) => checkSpf(envelope, lookup));
    spf.catch(() => {});
    const keys = await this.#withDns((lookup) => fetchDkimKeys(raw, lookup));
    const party = sizeOf(raw, earlier) > LARGEST_ON_MAIN_THREAD ? await partyOf(await spf) : [];
    const { dkim: own, ...examined } = await this.examine(raw, envelope.from, keys, party, earlier);
    // A provider may change a mail after it has checked it.
    const dkim: Check = verdict?.signers.length
      ? { ...own, result: "pass", vouched: [...own.vouched, ...verdict.signers] }
      : own;
    // Drawn from the message and not by chance, so that sending it again is no second draw.
    const percentile = Buffer.from(examined.fingerprint, "base64url").readUInt32BE() % 100;
    const policies = await this.#withDns((lookup) => dmarcPolicies(examined.mail.authors, percentile, lookup));
    return { evidence: { spf: await spf, dkim, policies }, ...examined };
  }

  async examine(
    raw: Uint8Array,
    from: string,
    keys: Parameters<typeof tasks.examine>[0]["keys"] = {},
    party = CALLERS,
    earlier: string[] = [],
  ): Promise<tasks.Examined> {
    try {
      return await this.run("examine", { raw, from, keys, earlier }, sizeOf(raw, earlier), party);
    } catch (error) {
      if (!isTooMuch(error)) throw error;
      return (await this.load()).unexamined(raw, "Reading it took too much time or memory.");
    }
  }

  /** What a message says beside its quotes of `earlier`. Null if it cannot be read. */
  async replyText(raw: Uint8Array, from: string, earlier: string[], party: Party): Promise<string | null> {
    try {
      return await this.run("replyText", { raw, from, earlier }, sizeOf(raw, earlier), party);
    } catch (error) {
      if (!isTooMuch(error)) throw error;
      return null;
    }
  }

  async referencesIn(raw: Uint8Array): Promise<string[]> {
    return (await this.load()).referencesIn(raw);
  }

  async run<Name extends Task>(
    name: Name,
    input: Parameters<(typeof tasks)[Name]>[0],
    bytes: number,
    party = CALLERS,
  ): Promise<Awaited<ReturnType<(typeof tasks)[Name]>>> {
    if (bytes <= LARGEST_ON_MAIN_THREAD) return (await this.load())[name](input as never) as never;
    return (bytes <= LARGEST_ORDINARY ? this.#ordinary : this.#large).run(name, input, party) as never;
  }

  async close(): Promise<void> {
    await Promise.all([this.#ordinary.close(), this.#large.close()]);
  }

  /** Takes a quarter of a second, so a server does it before it is ready and not in front of a wake. */
  load(): ReturnType<typeof loadModules> {
    this.#modules ??= loadModules();
    return this.#modules;
  }

  /** Past the deadline every lookup fails at once, which the checks report as `temperror`. */
  async #withDns<T>(checks: (lookup: Lookup) => Promise<T>): Promise<T> {
    let cancel = (): void => {};
    const deadline = new Promise<never>((_, reject) => {
      cancel = this.clock.after(DNS_DEADLINE_MS, () =>
        reject(Object.assign(new Error("DNS took too long"), { code: "ETIMEOUT" })),
      );
    });
    deadline.catch(() => {});
    return checks((name, type) => Promise.race([deadline, this.lookup(name, type)])).finally(cancel);
  }
}

/** The work grows with the texts that a message is compared with, too. */
function sizeOf(raw: Uint8Array, earlier: string[]): number {
  return earlier.reduce((sum, text) => sum + text.length, raw.length);
}

function isTooMuch(error: unknown): boolean {
  return (error as Error).name === "AbortError" || codeOf(error) === "ERR_WORKER_OUT_OF_MEMORY";
}

type Checks = typeof import("./dkim.js") &
  typeof import("./dmarc.js") &
  typeof import("./dns-checks.js") &
  typeof import("./provider-verdict.js");

async function loadModules(): Promise<typeof tasks & Checks> {
  return {
    ...(await import("./examine.js")),
    ...(await import("./dkim.js")),
    ...(await import("./dmarc.js")),
    ...(await import("./dns-checks.js")),
    ...(await import("./provider-verdict.js")),
  };
}

declare module "../../platform/runtime/context.js" {
  interface Services {
    mailReader: MailReader;
  }
}
