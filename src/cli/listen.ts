import { untilStopped } from "./command.js";
import { say, sayJson, warn } from "./output.js";
import { type ReceivedCall, startReceiver } from "./receiver.js";

const VERDICTS: Record<ReceivedCall["signature"], string> = {
  verified: "signature verified",
  unchecked: "signature not checked",
  wrong: "REFUSED with 401: the signature does not match this secret, or is too old",
  missing: "REFUSED with 401: the call is not signed",
};

export async function listen({ port, secret, json }: { port: number; secret?: string; json?: true }): Promise<void> {
  const receiver = await startReceiver({
    port,
    secret: secret?.trim(),
    onCall: (call) => (json ? sayJson(call, 0) : say(describe(call))),
  });
  warn(`Listening at ${receiver.url}${secret ? "" : " without checking signatures (give --secret to check them)"}.`);
  warn("The server calls this address only if it was started with WAKELANE_ALLOW_TARGETS=127.0.0.1");
  await untilStopped();
  receiver.close();
}

function describe({ signature, repeat, headers, body }: ReceivedCall): string {
  const event = headers["x-memoshelf-event"] ?? body.type ?? body.name ?? "call";
  const head = [new Date().toISOString(), event, VERDICTS[signature], ...(repeat ? ["a repeat"] : [])];
  return `\n${head.join("  ")}\n${JSON.stringify(body, null, 2)}`;
}
