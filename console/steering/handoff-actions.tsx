import { Button, type ButtonProps, Modal, Text, Textarea } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import type { ReactNode } from "react";
import type { NoteSummary } from "../../src/contract/handoffs.js";
import { api } from "../data/api.js";
import { type Fields, Form } from "../parts/actions.js";
import { LaneSelect } from "../parts/lane-select.js";
import { announceEnded } from "./reopen.js";

type Size = ButtonProps["size"];

/** The ways to end or move an open handoff, other than to do it. A result and a notice are no work, and are only closed. */
export function SteerHandoff({ handoff, size = "xs" }: { handoff: NoteSummary; size?: Size }): ReactNode {
  const { id, from, to, is_result } = handoff;
  if (is_result || from === "wakelane") return null;
  const told = from === "owner" || from.includes(":") ? "It is kept in the thread." : `${from} is told.`;
  const endsPlans = to !== "owner" && (
    <Text size="sm">The drafts, later mail and reminders that {to} has for this work are called off.</Text>
  );
  const asSeen = { id, if_open_with: to };
  return (
    <>
      <Ask
        size={size}
        label="Move"
        title="Move to a lane"
        does={(field) => api.reassignHandoff({ ...asSeen, to: field("to") })}
      >
        <LaneSelect name="to" label="New lane" except={to} />
        {endsPlans}
      </Ask>
      <Ask
        size={size}
        label="Cancel"
        title="Cancel handoff"
        does={(field) =>
          api.cancelHandoff({ ...asSeen, reason: field("reason") }).then(() => announceEnded(handoff, "Cancelled"))
        }
      >
        <Textarea name="reason" label="Reason" description={`Optional. ${told}`} data-autofocus />
        {endsPlans}
      </Ask>
      <Ask
        size={size}
        label="Close as failed"
        title="Close as failed"
        does={(field) =>
          api
            .closeHandoff({ ...asSeen, outcome: "failed", result: field("result") })
            .then(() => announceEnded(handoff, "Closed as failed"))
        }
      >
        <Textarea name="result" label="What went wrong" description={`Optional. ${told}`} data-autofocus />
      </Ask>
    </>
  );
}

interface AskProps {
  size: Size;
  label: string;
  /** Of the dialog, and of the button that does it. */
  title: string;
  does(field: Fields): Promise<unknown>;
  children: ReactNode;
}

function Ask({ size, label, title, does, children }: AskProps): ReactNode {
  const [isAsking, { open, close }] = useDisclosure();
  const back = (
    <Button variant="default" onClick={close}>
      Back
    </Button>
  );
  return (
    <>
      <Button size={size} variant="default" onClick={open}>
        {label}
      </Button>
      <Modal opened={isAsking} onClose={close} title={title} withCloseButton={false} centered>
        <Form submit={title} beside={back} does={(field) => does(field).then(close)}>
          {children}
        </Form>
      </Modal>
    </>
  );
}
