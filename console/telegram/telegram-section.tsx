import type { ReactNode } from "react";

export function TelegramSection(): ReactNode {
  return null;
}
