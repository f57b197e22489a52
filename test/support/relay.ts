import { EventEmitter, once } from "node:events";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { SMTPServer, type SMTPServerOptions } from "smtp-server";
import { onTestFinished } from "vitest";
import type { Delivery } from "../../src/client/index.js";
import { DESK, FRIEND, message, startMailWorld } from "./mail.js";

export interface Relayed {
  from: string;
  to: string[];
  raw: string;
  /** Unfolded. */
  header(name: string): string | undefined;
}

export function relayed(from: string, to: string[], raw: string): Relayed {
  const head = (raw.split("\r\n\r\n")[0] as string).replace(/\r\n[ \t]/g, " ");
  return { from, to, raw, header: (name) => new RegExp(`^${name}: *(.*)$`, "im").exec(head)?.[1] };
}

function smtpError(reply: string) {
  return Object.assign(new Error(reply.slice(4)), { responseCode: Number(reply.slice(0, 3)) });
}

export type Relay = Awaited<ReturnType<typeof startRelay>>;

/** An SMTP relay on loopback. It takes everything, unless its fields are changed. */
export async function startRelay(options: SMTPServerOptions = {}) {
  const arrivals = new EventEmitter();
  const server = new SMTPServer({
    authOptional: true,
    disableReverseLookup: true,
    hideENHANCEDSTATUSCODES: true,
    disabledCommands: ["STARTTLS"],
    closeTimeout: 1,
    onConnect(_session, done) {
      relay.connections++;
      done();
    },
    onMailFrom({ address }, _session, done) {
      const refusal = relay.refuseSender(address);
      done(refusal ? smtpError(refusal) : null);
    },
    onRcptTo({ address }, _session, done) {
      const refusal = relay.refuse(address);
      done(refusal ? smtpError(refusal) : null);
    },
    async onData(stream, session, done) {
      const raw = await text(stream).catch(() => undefined);
      if (raw === undefined) return;
      const { mailFrom, rcptTo } = session.envelope;
      const mail = relayed(
        mailFrom ? mailFrom.address : "",
        rcptTo.map(({ address }) => address),
        raw,
      );
      relay.mails.push({ ...mail, parameters: mailFrom ? Object.keys(mailFrom.args || {}) : [] });
      arrivals.emit("mail");
      const answer = relay.take(mail);
      if (answer === "hang up") for (const connection of server.connections) connection.close();
      else if (answer.startsWith("250")) done(null, answer.slice(4));
      else done(smtpError(answer));
    },
    ...options,
  }).on("error", () => {});
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => new Promise<void>((resolve) => server.close(resolve)));

  const { port } = server.server.address() as AddressInfo;
  const relay = {
    server,
    port,
    url: `smtp://127.0.0.1:${port}`,
    connections: 0,
    /** `parameters` are those of MAIL FROM. */
    mails: [] as (Relayed & { parameters: string[] })[],
    /** The reply to MAIL FROM, if it is a refusal. */
    refuseSender: (_address: string): string | undefined => undefined,
    /** The reply to RCPT TO, if it is a refusal. */
    refuse: (_address: string): string | undefined => undefined,
    /** The reply to the message, or "hang up". */
    answer: "250 Ok",
    /** For a reply that depends on the message. */
    take: (_mail: Relayed): string => relay.answer,
    async mail(nth: number) {
      while (relay.mails.length < nth) await once(arrivals, "mail");
      return relay.mails[nth - 1] as Relayed;
    },
  };
  return relay;
}

/** A delivery report (RFC 3464) about `recipient`. */
export function report(
  recipient: string,
  messageId: string | undefined,
  { action = "failed", status = "5.1.1", from = "MAILER-DAEMON@mx.test" } = {},
) {
  const parts = [
    "\r\nYour mail could not be delivered.",
    `Content-Type: message/delivery-status\r\n\r\nReporting-MTA: dns; mx.test\r\n\r\nFinal-Recipient: rfc822; ${recipient}\r\nAction: ${action}\r\nStatus: ${status}\r\nDiagnostic-Code: smtp; User unknown`,
    `Content-Type: text/rfc822-headers\r\n\r\nMessage-ID: ${messageId}\r\n`,
  ];
  const headers = {
    From: from,
    Subject: "Delivery Status Notification",
    "Content-Type": "multipart/report; report-type=delivery-status; boundary=b",
  };
  return message(headers, `${parts.map((part) => `--b\r\n${part}\r\n`).join("")}--b--`);
}

/** A mail world whose server has a relay. */
export async function startSendingWorld(
  policy: Parameters<typeof startMailWorld>[0] = {},
  { env, ...options }: Parameters<typeof startMailWorld>[1] = {},
  given?: Relay,
) {
  const relay = given ?? (await startRelay());
  const mail = await startMailWorld(policy, { ...options, env: { WAKELANE_SMTP_RELAY: relay.url, ...env } });
  const { agent, world, read } = mail;

  /** Sends as the agent, waits until that has run its course, and resolves to the delivery. */
  async function write(input: object = {}): Promise<Delivery> {
    const fresh = "reply_to" in input ? {} : { from: DESK, to: FRIEND, subject: "Hello" };
    const { id } = await agent.sendMessage({ ...fresh, text: "Some words", ...input });
    await world.settle();
    return read(id);
  }
  const eventTypes = async () => (await agent.readStream({ limit: 200 })).data.map(({ type }) => type);
  return { ...mail, relay, write, eventTypes };
}
