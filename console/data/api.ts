import { QueryCache, QueryClient } from "@tanstack/react-query";
import type { z } from "zod";
import { createClient } from "../../src/client/client.js";
import { readJson, request, type WakelaneError } from "../../src/client/transport.js";
import { consentOperations } from "../../src/contract/consent.js";
import { signInOperations } from "../../src/contract/sign-in.js";
import { isSignedOut } from "./failures.js";
import { keepOnlyFor } from "./kept.js";
import { repeatable } from "./repeatable.js";

export const BASE_PATH: string = new URL(document.baseURI).pathname.replace(/\/$/, "");

const SIGNED_IN = "wakelane-signed-in";

const connection = { url: document.baseURI, key: null };

export const api = repeatable(createClient(connection));

export const queryClient: QueryClient = new QueryClient({
  // A refusal is an answer. Only the lack of one is worth another try.
  defaultOptions: {
    queries: {
      networkMode: "always",
      retry: (failures, error) => failures < 1 && (error as WakelaneError).status === 0,
    },
    mutations: { networkMode: "always" },
  },
  queryCache: new QueryCache({
    onError(error, { queryKey }) {
      if (isSignedOut(error) && queryKey[0] !== "whoami") void queryClient.invalidateQueries({ queryKey: ["whoami"] });
    },
  }),
});

// What leaves the screen is kept, so that Back finds its place. What asks for a decision is not: it may have had one since.
for (const key of [
  ["getApproval"],
  // With no lane, these are the owner's own.
  ["listHandoffs", { lane: undefined }],
  ["listApprovals", { status: "pending" }],
  ["listDeliveries", { status: "held" }],
])
  queryClient.setQueryDefaults(key, { gcTime: 0 });

export async function signIn(credentials: z.input<typeof signInOperations.signIn.input>): Promise<void> {
  await request(connection, signInOperations.signIn, credentials);
  dispatchEvent(new Event(SIGNED_IN));
  await queryClient.resetQueries();
}

export function onSignIn(listener: () => void): () => void {
  addEventListener(SIGNED_IN, listener);
  return () => removeEventListener(SIGNED_IN, listener);
}

export async function signOut(): Promise<void> {
  await request(connection, signInOperations.signOut, {});
  keepOnlyFor(undefined);
  // A fresh page, so that nothing of the account stays in memory.
  location.assign(`${BASE_PATH}/sign-in`);
}

/** For what the browser fetches by itself: downloads, and a mail's frame. */
export function deliveryUrl(id: string, part: string): string {
  return `${BASE_PATH}/v1/deliveries/${encodeURIComponent(id)}/${part}`;
}

export function fileUrl(id: string): string {
  return `${BASE_PATH}/v1/files/${encodeURIComponent(id)}`;
}

export async function readConsent(id: string): Promise<z.output<typeof consentOperations.getConsent.output>> {
  return readJson(await request(connection, consentOperations.getConsent, { id }));
}

export async function decideConsent(
  decision: z.input<typeof consentOperations.decideConsent.input>,
): Promise<{ go_to: string }> {
  return readJson(await request(connection, consentOperations.decideConsent, decision));
}
