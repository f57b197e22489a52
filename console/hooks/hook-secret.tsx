import type { ReactNode } from "react";
import { api } from "../data/api.js";
import { ShownOnce } from "../parts/actions.js";

export function HookSecret({ id, what, value }: { id: string; what: string; value: string }): ReactNode {
  return <ShownOnce what={what} value={value} of={id} isInUse={() => api.getHook({ id }).then(() => true)} />;
}
