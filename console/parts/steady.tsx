import { Stack } from "@mantine/core";
import type { ReactNode } from "react";

/** @deprecated Every button is held by press-guard.ts. */
export function Steady({ children }: { children: ReactNode }): ReactNode {
  return <Stack gap="xs">{children}</Stack>;
}
