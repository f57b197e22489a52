import { useEffect, useRef } from "react";
import { WakelaneError } from "../../src/client/transport.js";
import { isSignedOut } from "../data/failures.js";
import { onAction, useAction } from "../data/hooks.js";
import { seemsSignedIn, wasCutOff } from "../data/sign-in-state.js";
import { announce } from "./notices.js";
import { inPlainWords } from "./plain-words.js";
import { useOwnPress } from "./unsent.js";

interface Press<Input> {
  /** Does nothing while the last press is under way. */
  press(input: Input): void;
  error: Error | null;
  forgetError(): void;
  /** For the button. Not `disabled`, which would drop the keyboard's focus. */
  busy: { "aria-disabled": boolean; opacity: number | undefined };
}

/** A button's action. If it fails because its subject has gone, and so the button goes too, the failure stays in view. */
export function usePress<Input = void>(does: (input: Input) => Promise<unknown>): Press<Input> {
  const state = useRef<{ isUnderWay?: boolean; isGone?: boolean; tell?(): void }>({}).current;
  useEffect(() => {
    state.isGone = false;
    const stop = onAction(() => {
      state.tell = undefined;
    });
    return () => {
      stop();
      state.isGone = true;
      state.tell?.();
    };
  }, [state]);
  const asOwn = useOwnPress();
  const action = useAction(async (input: Input) => {
    const path = location.pathname;
    // On the sign-in page, the same refusal means a wrong password.
    const wasSignedIn = seemsSignedIn();
    if (wasSignedIn) wasCutOff.change(() => false);
    try {
      await asOwn(does(input));
    } catch (error) {
      if (wasSignedIn && isSignedOut(error)) wasCutOff.change(() => true);
      const tell = (): void => {
        if (location.pathname === path && !isSignedOut(error)) announce(inPlainWords(error as Error), { tone: "bad" });
      };
      if (state.isGone) tell();
      else if (isOvertaken(error)) state.tell = tell;
      throw error;
    } finally {
      state.isUnderWay = false;
    }
  });
  return {
    press(input) {
      if (state.isUnderWay) return;
      state.isUnderWay = true;
      action.mutate(input);
    },
    error: action.error,
    forgetError: action.reset,
    busy: { "aria-disabled": action.isPending, opacity: action.isPending ? 0.6 : undefined },
  };
}

/** Someone else has decided or deleted it first. */
function isOvertaken(error: unknown): boolean {
  return error instanceof WakelaneError && [404, 409, 410].includes(error.status);
}
