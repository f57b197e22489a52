import { Button, type ButtonProps, Group, Modal, Stack, Text, TextInput } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import type { FormEvent, ReactNode } from "react";
import { useUrlValue } from "../data/hooks.js";
import { usePress } from "./press.js";
import { Problem } from "./status.js";

export { type Fields, Form } from "./form.js";
export { ShownOnce } from "./shown-once.js";

interface ActProps extends ButtonProps {
  does(): Promise<unknown>;
  /** Asked first, for what cannot be undone. */
  confirm?: ReactNode;
  children: string;
}

/** A button that changes something, and says so if that fails. */
export function Act({ does, confirm, children, ...look }: ActProps): ReactNode {
  const [isAsking, { open, close }] = useDisclosure();
  const { press, error, busy } = usePress(() => does().then(close));
  const run = (): void => press();
  return (
    <>
      <Button size="xs" variant="default" {...look} {...busy} onClick={confirm ? open : run}>
        {children}
      </Button>
      {confirm ? (
        <Modal opened={isAsking} onClose={close} title={children} withCloseButton={false} centered>
          <Stack>
            <Text component="div" size="sm">
              {confirm}
            </Text>
            <Problem error={error} />
            <Group justify="end" gap="xs">
              <Button variant="default" onClick={close}>
                Cancel
              </Button>
              <Button color="red.9" {...busy} onClick={run}>
                {children}
              </Button>
            </Group>
          </Stack>
        </Modal>
      ) : (
        <Problem error={error} />
      )}
    </>
  );
}

/** Keeps its words in the URL, under `name`. */
export function SearchBox({
  label,
  name = "q",
  submit = "Search",
}: {
  label: string;
  name?: string;
  submit?: string;
}): ReactNode {
  const [q, setQ] = useUrlValue(name);
  function onSubmit(event: FormEvent<HTMLFormElement>): void {
    event.preventDefault();
    setQ(String(new FormData(event.currentTarget).get("q")).trim());
  }
  return (
    <form onSubmit={onSubmit}>
      <Group align="end" gap="xs" wrap="nowrap">
        <TextInput key={q} name="q" type="search" label={label} defaultValue={q} flex={1} />
        <Button type="submit" variant="default" flex="none">
          {submit}
        </Button>
      </Group>
    </form>
  );
}
