import { Button, Group, Stack } from "@mantine/core";
import { type FormEvent, type ReactNode, useEffect, useLayoutEffect, useRef, useState } from "react";
import { WakelaneError } from "../../src/client/transport.js";
import { refresh } from "../data/hooks.js";
import { fieldsOf, isField, labelOf } from "./fields.js";
import { FormEdits, type Saved } from "./form-edits.js";
import { useOutcome } from "./outcome.js";
import { inPlainWords } from "./plain-words.js";
import { usePress } from "./press.js";
import { useScope } from "./scope.js";
import { Problem } from "./status.js";
import { useRescue } from "./unsent.js";

export type Fields = (name: string) => string;

interface FormProps<Result> {
  submit: string;
  /** Gets each field's text by its name. */
  does(field: Fields): Promise<Result>;
  /** What to show once it has worked. */
  done?(result: Result): ReactNode;
  /** For a form that edits something: what is saved now, by the name of each field. */
  saved?: Saved;
  /** Hears whether the form holds changes that are not saved. */
  onEdited?(isEdited: boolean): void;
  /** Empty the fields once it has worked. */
  clears?: boolean;
  /** Fields and button on one line. */
  inline?: boolean;
  /** Its button is not the page's main one. */
  quiet?: boolean;
  beside?: ReactNode;
  children: ReactNode;
}

/** It keeps what is typed until that has been sent, and never saves over a change that the person has not seen. */
export function Form<Result>(props: FormProps<Result>): ReactNode {
  const scope = useScope();
  const key = scope && `form ${scope}${props.submit}`;
  // What was typed about one thing must not stay in the fields for the next.
  return <ScopedForm key={scope} draftKey={key} {...props} />;
}

function ScopedForm<Result>(props: FormProps<Result> & { draftKey: string | undefined }): ReactNode {
  const { submit, saved, clears, inline, quiet, beside, children } = props;
  const form = useRef<HTMLFormElement>(null);
  const [edits] = useState(() => new FormEdits(props.draftKey));
  const [isEdited, setEdited] = useState(edits.isEdited);
  const [outcome, setOutcome] = useOutcome(saved, () => Boolean(form.current?.querySelector("[data-shown-once]")));
  const noteProse = useRescue(() => edits.prose, props.draftKey);
  function noteEdits(): void {
    setEdited(edits.isEdited);
    noteProse();
  }
  const latest = useRef(props);
  useLayoutEffect(() => {
    latest.current = props;
    edits.saved = saved ?? {};
    // React cannot take a field's event while it is drawing.
    queueMicrotask(() => form.current && edits.fill(form.current));
  });
  useEffect(() => {
    const element = form.current as HTMLFormElement;
    // Fields, and a menu's choices, may come later than the form.
    const observer = new MutationObserver(() => edits.fill(element));
    observer.observe(element, { subtree: true, childList: true });
    return () => observer.disconnect();
  }, [edits]);
  useEffect(() => void latest.current.onEdited?.(isEdited), [isEdited]);

  const { press, error, forgetError, busy } = usePress(async (element: HTMLFormElement) => {
    setOutcome(undefined);
    if (saved) await refuseIfOvertaken(element);
    const { does, done } = latest.current;
    const data = new FormData(element);
    const markSent = edits.sending();
    const result = await does((name) => String(data.get(name) ?? "").replaceAll("\r\n", "\n")).catch((fault) => {
      throw withLabels(fault, element);
    });
    markSent();
    if (clears) edits.clearSent(element);
    noteEdits();
    setOutcome(done?.(result));
  });

  async function refuseIfOvertaken(element: HTMLFormElement): Promise<void> {
    await refresh();
    edits.fill(element);
    const conflicts = edits.takeConflicts(element);
    if (conflicts.length > 0)
      throw new Error(`Nothing was saved. ${conflicts.join(" ")} Save again to replace that, or discard your changes.`);
  }

  // React hands the events of a form in a dialog on to the form that holds the dialog's button.
  function onSubmit(event: FormEvent<HTMLFormElement>): void {
    event.preventDefault();
    if (event.target === event.currentTarget) press(event.currentTarget);
  }
  function onChange({ target, currentTarget }: FormEvent<HTMLFormElement>): void {
    if (!isField(target) || target.form !== currentTarget) return;
    edits.note(target);
    noteEdits();
  }
  function discard(): void {
    edits.discard(form.current as HTMLFormElement);
    noteEdits();
    forgetError();
  }
  return (
    <form ref={form} onSubmit={onSubmit} onChange={onChange}>
      <Stack gap="sm">
        {!inline && children}
        <Group align="end" gap="xs">
          {inline && children}
          <Button type="submit" variant={quiet ? "default" : undefined} {...busy}>
            {submit}
          </Button>
          {beside}
          {saved && isEdited && (
            <Button variant="default" onClick={() => queueMicrotask(discard)}>
              Discard changes
            </Button>
          )}
        </Group>
        <Problem error={error} />
        {outcome}
      </Stack>
    </form>
  );
}

function withLabels(error: unknown, form: HTMLFormElement): unknown {
  if (!(error instanceof WakelaneError) || error.code !== "invalid_request") return error;
  const labels = new Map(fieldsOf(form).map((field) => [field.name, labelOf(field)]));
  return new WakelaneError(
    error.status,
    error.code,
    inPlainWords(error, (name) => labels.get(name)),
  );
}
