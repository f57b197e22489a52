import { Stack, Text } from "@mantine/core";
import { useDidUpdate } from "@mantine/hooks";
import type { ReactNode } from "react";
import { Fragment } from "react";
import { useApi } from "../data/hooks.js";
import { TryOneAgain } from "../steering/try-again.js";
import { Muted } from "./layout.js";
import { Sentence } from "./sentence.js";
import { Time } from "./status.js";

const STEPS = {
  landed_at: "Landed",
  woken_at: "Woken",
  read_at: "First read",
  claimed_at: "Claimed",
  closed_at: "Closed",
} as const;

/** Why a handoff or a mail has not been handled, and what has become of it so far. */
export function Why({ id, lane, isOpen }: { id: string; lane: string | null; isOpen: boolean }): ReactNode {
  const found = useApi("explain", { id }, isOpen ? undefined : false);
  const { refetch } = found;
  useDidUpdate(() => void refetch(), [isOpen]);
  if (!found.data) return null;
  const { why, timeline, state } = found.data;
  const steps = Object.entries(STEPS).flatMap(([step, label]) => {
    const at = timeline?.[step as keyof typeof STEPS];
    // What is set for later has yet to land.
    return at && state !== "scheduled" ? [{ label, at }] : [];
  });
  return (
    <Stack gap={4}>
      {state !== "closed" && (
        <Text size="sm" fs="italic">
          <Sentence text={why} />
        </Text>
      )}
      <Muted>
        {steps.map(({ label, at }, index) => (
          <Fragment key={label}>
            {index > 0 && " → "}
            {label} <Time at={at} />
          </Fragment>
        ))}
      </Muted>
      {isOpen && lane && <TryOneAgain lane={lane} id={id} />}
    </Stack>
  );
}
