import type { ReactNode } from "react";
import type { Hook } from "../../src/contract/hooks.js";
import { api } from "../data/api.js";
import { ShownOnce } from "../parts/actions.js";

export function HookSecret({
  hook: { id, signing_id },
  what,
  value,
}: {
  hook: Hook;
  what: string;
  value: string;
}): ReactNode {
  const isInUse = async (): Promise<boolean> => (await api.getHook({ id })).signing_id === signing_id;
  return <ShownOnce what={what} value={value} of={id} isInUse={isInUse} />;
}
