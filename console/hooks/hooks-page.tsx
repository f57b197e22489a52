import type { ReactNode } from "react";

export function HooksPage(): ReactNode {
  return null;
}

export function HookPage(_: { id: string }): ReactNode {
  return null;
}
