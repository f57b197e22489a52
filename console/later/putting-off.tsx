import { Button, type ButtonProps, Modal } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import type { ReactNode } from "react";
import { futureTime } from "../../src/cli/future-time.js";
import type { LaterWork } from "../../src/contract/later.js";
import { api } from "../data/api.js";
import { useApi } from "../data/hooks.js";
import { Act, Form } from "../parts/actions.js";
import { To } from "../parts/layout.js";
import { announce } from "../parts/notices.js";
import { TimeAhead } from "../parts/status.js";
import { WhenField } from "./when-field.js";

const WARNINGS = {
  handoff: "The handoff will never reach its lane.",
  mail: "The mail will never be sent.",
  follow_up: "The lane will not be reminded if nobody answers.",
};

export function isMail(id: string): boolean {
  return id.startsWith("dlv_");
}

export function CallOff({ id, kind, summary }: Pick<LaterWork, "id" | "kind"> & { summary?: string }): ReactNode {
  return (
    <Act
      confirm={kind === "snooze" ? undefined : `${summary ? `“${summary}”: ` : ""}${WARNINGS[kind]}`}
      does={() => api.callOff({ id })}
    >
      {kind === "snooze" ? "Bring back now" : "Call off"}
    </Act>
  );
}

interface SnoozeProps {
  id: string;
  /** Of a handoff: the lane that it is shown with. */
  lane?: string | null;
  size?: ButtonProps["size"];
}

export function Snooze({ id, lane, size = "xs" }: SnoozeProps): ReactNode {
  const [isAsking, { open, close }] = useDisclosure();
  async function snooze(typed: string): Promise<void> {
    const asked = { id, until: futureTime(typed) };
    const { until } = await (isMail(id)
      ? api.snoozeDelivery(asked)
      : api.snoozeHandoff({ ...asked, if_open_with: lane }));
    announce(
      <>
        Snoozed until <TimeAhead at={until} />. <To href="/later">See what is set for later</To>
      </>,
      { undo: () => api.callOff({ id }) },
    );
    close();
  }
  const cancel = (
    <Button variant="default" onClick={close}>
      Cancel
    </Button>
  );
  return (
    <>
      <Button size={size} variant="default" onClick={open}>
        Snooze
      </Button>
      <Modal opened={isAsking} onClose={close} title="Snooze" withCloseButton={false} centered>
        <Form submit="Snooze" beside={cancel} does={(field) => snooze(field("when"))}>
          <WhenField label="Until" required data-autofocus />
        </Form>
      </Modal>
    </>
  );
}

/** For an open handoff or mail, which may be in its inbox, snoozed, or yet to come. */
export function SnoozeOrCallOff({ id, lane, size }: SnoozeProps): ReactNode {
  const state = useApi("explain", { id }).data?.state;
  if (state === "scheduled") return <CallOff id={id} kind={isMail(id) ? "mail" : "handoff"} />;
  if (state === "snoozed") return <CallOff id={id} kind="snooze" />;
  return state && state !== "closed" && <Snooze id={id} lane={lane} size={size} />;
}
