import { keep, kept } from "../data/kept.js";
import { asText, type Field, fieldsOf, inWords, isSecret, labelOf, nameOf, read, write } from "./fields.js";

export type Saved = Record<string, string | number | boolean | null | undefined>;

interface Edit {
  value: string;
  /** What was saved when the person began to change it. */
  over: string | undefined;
  isSecret: boolean;
  isProse: boolean;
}

/** What a person has changed in one form. Every other field follows what is saved. */
export class FormEdits {
  saved: Saved = {};
  readonly #edits: Map<string, Edit>;
  /** The saved value that each field has been brought up to date with. */
  #filled = new WeakMap<Field, string | undefined>();
  #isFilling = false;

  /** Without a key, the edits last only as long as the form. */
  constructor(private readonly key: string | undefined) {
    this.#edits = new Map(key ? kept<[string, Edit][]>(key) : []);
  }

  get isEdited(): boolean {
    return this.#edits.size > 0;
  }

  /** What the person has written at length or over saved text, and not sent. */
  get prose(): string {
    return [...this.#edits.values()].flatMap((edit) => (edit.isProse && !edit.isSecret ? edit.value : [])).join("\n\n");
  }

  note(field: Field): void {
    if (this.#isFilling) return;
    const [name, value] = [nameOf(field), read(field)];
    const saved = this.#savedAs(name);
    const isAsBefore = value === saved || (value === "" && isSecret(field));
    if (isAsBefore) this.#edits.delete(name);
    else
      this.#edits.set(name, {
        value,
        over: this.#edits.get(name)?.over ?? saved,
        isSecret: isSecret(field),
        isProse: field instanceof HTMLTextAreaElement || (field.type === "text" && saved !== undefined),
      });
    this.#keep();
  }

  /** Puts the draft into fields that are new, and the saved values into those that are untouched. */
  fill(form: HTMLFormElement): void {
    this.#isFilling = true;
    for (const field of fieldsOf(form)) {
      const name = nameOf(field);
      const saved = this.#savedAs(name);
      if (this.#filled.has(field) && this.#filled.get(field) === saved) continue;
      const value = this.#edits.get(name)?.value ?? saved;
      if (value === undefined || write(field, value)) this.#filled.set(field, saved);
    }
    this.#isFilling = false;
  }

  /** Says which edited fields were changed elsewhere meanwhile, and to what. Each change is told once. */
  takeConflicts(form: HTMLFormElement): string[] {
    return fieldsOf(form).flatMap((field) => {
      const [edit, saved] = [this.#edits.get(nameOf(field)), this.#savedAs(nameOf(field))];
      if (!edit || saved === undefined || saved === (edit.over ?? "") || saved === edit.value) return [];
      edit.over = saved;
      return `${labelOf(field)} was changed elsewhere, and is now ${inWords(field, saved)}.`;
    });
  }

  /** Call what this returns once the present edits have been sent. What is typed meanwhile stays an edit. */
  sending(): () => void {
    const sent = new Set(this.#edits.values());
    return () => {
      for (const [name, edit] of this.#edits) if (sent.has(edit)) this.#edits.delete(name);
      this.#keep();
    };
  }

  discard(form: HTMLFormElement): void {
    this.#isFilling = true;
    for (const field of fieldsOf(form)) {
      const name = nameOf(field);
      if (this.#edits.has(name) && this.#savedAs(name) === undefined) write(field, "");
    }
    this.#edits.clear();
    this.#keep();
    this.#refill(form);
  }

  /** Empties the form, but for what has been typed since it was sent. */
  clearSent(form: HTMLFormElement): void {
    form.reset();
    this.#refill(form);
  }

  #refill(form: HTMLFormElement): void {
    this.#filled = new WeakMap();
    this.fill(form);
  }

  #savedAs(name: string): string | undefined {
    return Object.hasOwn(this.saved, name) ? asText(this.saved[name]) : undefined;
  }

  #keep(): void {
    const open = [...this.#edits].filter(([, edit]) => !edit.isSecret);
    if (this.key) keep(this.key, open.length > 0 ? open : undefined);
  }
}
