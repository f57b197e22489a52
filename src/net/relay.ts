import type { Readable } from "node:stream";
import type { Clock } from "../base/clock.js";
import { codeOf } from "../base/errors.js";
import { shorten, storable } from "../base/text.js";
import { MINUTE, SECOND } from "../base/time.js";
import type { RelaySettings } from "../config/settings.js";
import type { CallResult } from "./call-result.js";

const RELAY_DEADLINE_MS = 2 * MINUTE;

export interface RelayResult extends CallResult {
  /** The relay's last words. */
  reply?: string;
  /** What it refused for good. Left out if another try may get through. */
  refused?: "recipient" | "message";
}

interface Submission {
  from: string;
  to: string;
  /** Our name in EHLO. */
  name: string;
  message: Readable;
}

/** Hands one message for one recipient to the operator's SMTP relay. Never rejects. */
export async function submit(
  relay: RelaySettings,
  clock: Clock,
  { from, to, name, message }: Submission,
): Promise<RelayResult> {
  const { default: SmtpConnection } = await import("nodemailer/lib/smtp-connection");
  const { host, port, implicitTls, login } = relay;
  const isLocal = /^(127\.[\d.]+|::1|localhost)$/.test(host);
  // A password leaves this machine only to a relay that has proven its name. Without one, any TLS beats none (RFC 7435).
  const mustVerify = !isLocal && (implicitTls || login !== undefined);
  const connection = new SmtpConnection({
    host,
    port,
    name,
    secure: implicitTls,
    requireTLS: mustVerify,
    tls: { rejectUnauthorized: mustVerify },
    allowInternalNetworkInterfaces: true,
    connectionTimeout: 30 * SECOND,
  });

  let isWritten = false;
  let cancelDeadline = (): void => {};
  const result = await new Promise<RelayResult>((settle) => {
    const fail = (error: SmtpError): void => settle(judge(error, isWritten));
    cancelDeadline = clock.after(RELAY_DEADLINE_MS, () => fail({ code: "ETIMEDOUT" }));
    connection.on("error", fail).on("end", () => fail({ code: "ECONNECTION" }));
    message.on("error", fail).on("end", () => {
      isWritten = true;
    });
    const send = (error?: SmtpError | null): void => {
      if (error) fail(error);
      else
        connection.send({ from, to: [to] }, message, (refusal, sent) =>
          refusal ? fail(refusal) : settle({ status: 250, error: null, reply: sent?.response }),
        );
    };
    connection.connect((error) => (login && !error ? connection.login(login, send) : send(error)));
  });
  cancelDeadline();
  message.destroy();
  if (result.status === null) connection.close();
  else connection.quit();
  return result;
}

interface SmtpError {
  message?: string;
  code?: string | undefined;
  command?: string | undefined;
  response?: string | undefined;
  responseCode?: number | undefined;
}

function judge(error: SmtpError, isWritten: boolean): RelayResult {
  const { command = "", responseCode: status, response = "" } = error;
  if (!status) {
    const cause = /ECONNREFUSED/.test(error.message ?? "")
      ? "nothing listens there"
      : /ssl|tls|certificate/i.test(error.message ?? "")
        ? "TLS: a wrong scheme, or a bad certificate"
        : codeOf(error) || "unknown cause";
    // RFC 1047: with the message sent and no answer heard, nobody can tell whether the relay took it.
    if (isWritten)
      return {
        status: null,
        uncertain: true,
        error: `The relay did not answer after the whole message was sent (${cause}). It is uncertain whether it went out, so the retry may duplicate it.`,
      };
    return {
      status: null,
      error: `The connection to the relay failed (${cause}). Check WAKELANE_SMTP_RELAY.`,
    };
  }
  // Its reply may repeat what we sent to log in.
  if (command.startsWith("AUTH"))
    return { status, error: `The relay refused the login in WAKELANE_SMTP_RELAY (${status}).` };
  const reply = shorten(storable(response).replace(/\s+/g, " ").trim(), 300);
  // A refusal to talk at all is the operator's to mend, and says nothing about this mail.
  const refused =
    status < 500 || status === 530
      ? undefined
      : command === "RCPT TO"
        ? "recipient"
        : /^(MAIL FROM|DATA)$/.test(command)
          ? "message"
          : undefined;
  return { status, reply, error: `The relay answered: ${reply}`, ...(refused && { refused }) };
}
