import { sign } from "@octokit/webhooks-methods";

export const HOOK_SECRET = "a secret for tests";

/** Calls a hook as GitHub does. `event` is also the payload, so it tells calls apart both in the log and for the server. */
export async function callHook(serverUrl: string, hookId: string, event: string, signal: AbortSignal | null = null) {
  const body = JSON.stringify({ event });
  const headers = {
    "content-type": "application/json",
    "x-github-event": event,
    "x-hub-signature-256": await sign(HOOK_SECRET, body),
  };
  const response = await fetch(`${serverUrl}/hooks/${hookId}`, { method: "POST", headers, body, signal });
  const answer = await response.text();
  if (!response.ok) throw Object.assign(new Error(answer), { status: response.status });
}
