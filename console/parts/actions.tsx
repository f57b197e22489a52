import { Button, type ButtonProps, Code, CopyButton, Group, Modal, Stack, Text, TextInput } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import type { FormEvent, ReactNode } from "react";
import { useAction, useUrlValue } from "../data/hooks.js";
import { useOnce } from "../data/once.js";
import { Callout, Problem } from "./status.js";

interface ActProps extends ButtonProps {
  does(): Promise<unknown>;
  /** Asked first, for what cannot be undone. */
  confirm?: string;
  children: string;
}

/** A button that changes something, and says so if that fails. */
export function Act({ does, confirm, children, ...look }: ActProps): ReactNode {
  const action = useAction(useOnce(does));
  const [isAsking, { open, close }] = useDisclosure();
  const run = (): void => void (action.isPending || action.mutate(undefined, { onSuccess: close }));
  return (
    <>
      <Button size="xs" variant="default" {...look} {...busy(action.isPending)} onClick={confirm ? open : run}>
        {children}
      </Button>
      {confirm ? (
        <Modal opened={isAsking} onClose={close} title={children} withCloseButton={false} centered>
          <Stack>
            <Text size="sm">{confirm}</Text>
            <Problem error={action.error} />
            <Group justify="end" gap="xs">
              <Button variant="default" onClick={close}>
                Cancel
              </Button>
              <Button color="red.9" loading={action.isPending} onClick={run}>
                {children}
              </Button>
            </Group>
          </Stack>
        </Modal>
      ) : (
        <Problem error={action.error} />
      )}
    </>
  );
}

/** Not `disabled`, which would drop the keyboard's focus. */
function busy(isPending: boolean): object {
  return { "aria-disabled": isPending, opacity: isPending ? 0.6 : undefined };
}

export type Fields = (name: string) => string;

interface FormProps<Result> {
  submit: string;
  /** Gets each field's text by its name. */
  does(field: Fields): Promise<Result>;
  /** What to show once it has worked. */
  done?(result: Result): ReactNode;
  /** Empty the fields once it has worked. */
  clears?: boolean;
  /** Fields and button on one line. */
  inline?: boolean;
  /** Its button is not the page's main one. */
  quiet?: boolean;
  beside?: ReactNode;
  children: ReactNode;
}

export function Form<Result>({
  submit,
  does,
  done,
  clears,
  inline,
  quiet,
  beside,
  children,
}: FormProps<Result>): ReactNode {
  const action = useAction(useOnce(does));
  function onSubmit(event: FormEvent<HTMLFormElement>): void {
    event.preventDefault();
    // React hands the event of a form in a dialog on to the form that holds the dialog's button.
    event.stopPropagation();
    if (action.isPending) return;
    const form = event.currentTarget;
    const data = new FormData(form);
    action.mutate((name) => String(data.get(name) ?? "").replaceAll("\r\n", "\n"), {
      onSuccess: () => clears && form.reset(),
    });
  }
  return (
    <form onSubmit={onSubmit}>
      <Stack gap="sm">
        {!inline && children}
        <Group align="end" gap="xs">
          {inline && children}
          <Button type="submit" variant={quiet ? "default" : undefined} {...busy(action.isPending)}>
            {submit}
          </Button>
          {beside}
        </Group>
        <Problem error={action.error} />
        {action.isSuccess && done?.(action.data)}
      </Stack>
    </form>
  );
}

export function ShownOnce({ what, value }: { what: string; value: string }): ReactNode {
  return (
    <Callout tone="good">
      <Stack gap={6}>
        <span>{what} Copy it now: it is not shown again.</span>
        <Group gap="xs">
          <Code className="select-whole">{value}</Code>
          {/* Browsers have no clipboard over plain http, except on localhost. A tap still selects it all. */}
          {isSecureContext && (
            <CopyButton value={value}>
              {({ copied, copy }) => (
                <Button size="compact-sm" variant="default" onClick={copy}>
                  {copied ? "Copied" : "Copy"}
                </Button>
              )}
            </CopyButton>
          )}
        </Group>
      </Stack>
    </Callout>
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
