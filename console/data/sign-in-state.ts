import { createStore } from "../parts/store.js";
import { onSignIn, queryClient } from "./api.js";

/** Whether the last action was refused because the sign-in had ended. */
export const wasCutOff = createStore(false);

onSignIn(() => wasCutOff.change(() => false));

export function seemsSignedIn(): boolean {
  return queryClient.getQueryState(["whoami", {}])?.status === "success";
}
