import { Group } from "@mantine/core";
import type { ReactNode } from "react";
import { Tab } from "../parts/layout.js";

/** The page for hooks is not under `/hooks/`, which is what people expose to the internet. */
export function LaneTabs(): ReactNode {
  return (
    <Group component="nav" aria-label="Lanes" gap={0}>
      <Tab href="/lanes" exact>
        All lanes
      </Tab>
      <Tab href="/later">Later</Tab>
      <Tab href="/schedules">Schedules</Tab>
      <Tab href="/webhooks">Hooks</Tab>
    </Group>
  );
}
