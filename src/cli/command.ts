import { readFile } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import { type Command, InvalidArgumentError } from "@commander-js/extra-typings";
import { type Client, createClient, DEFAULT_URL } from "../client/index.js";
import { kindOfId } from "../contract/item-kinds.js";
import { messageOf, SetupError } from "../platform/errors.js";
import { decodeUtf8 } from "../platform/text.js";
import { say, sayJson } from "./output.js";

export type Parent = Pick<Command, "command">;

/** A command that prints: a table or a sentence for people, or with `--json` the API's own answer. */
/** A group's default command would take an unknown verb for its own argument, and give a baffling error. */
const OTHER_VERBS: Record<string, string[]> = { delete: ["remove", "rm"], remove: ["delete", "rm"], set: ["edit"] };

export function printing(
  parent: Parent,
  name: string,
  description: string,
  isDefault = false,
): Command<[], { json?: true }> {
  return parent
    .command(name, { isDefault })
    .aliases(OTHER_VERBS[name] ?? [])
    .description(description)
    .option("--json", "print JSON");
}

export function listing(
  parent: Parent,
  name: string,
  description: string,
  isDefault = false,
): Command<[], { json?: true; limit?: number; cursor?: string }> {
  return printing(parent, name, description, isDefault)
    .option("--limit <count>", "how many to show, up to 200 (default: 50)", wholeNumber)
    .option("--cursor <cursor>", "go on from an earlier page");
}

export function print<T>(json: true | undefined, value: T, forPeople: (value: T) => string): void {
  if (json) sayJson(value);
  else say(forPeople(value));
}

export function connection(): { url: string; key: string } {
  const url = process.env.WAKELANE_URL?.trim() || DEFAULT_URL;
  const key = process.env.WAKELANE_KEY?.trim();
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url))
    throw new SetupError(`WAKELANE_URL must be a full URL such as ${DEFAULT_URL}.`);
  if (!key) {
    throw new SetupError(
      "Set WAKELANE_KEY to an owner key or a lane key. On the server, `wakelane account new-owner-key SLUG` makes one.",
    );
  }
  if (!/^[!-~]+$/.test(key)) throw new SetupError("WAKELANE_KEY holds more than a key. Set it to the key alone.");
  return { url, key };
}

export function api(): Client {
  return createClient(connection());
}

export function wholeNumber(text: string): number {
  if (!/^\s*\d+\s*$/.test(text)) throw new InvalidArgumentError("Give a whole number.");
  return Number(text);
}

export function numberFrom(least: number, most: number): (text: string) => number {
  return (text) => {
    const number = wholeNumber(text);
    if (number < least || number > most) throw new InvalidArgumentError(`Give a number from ${least} to ${most}.`);
    return number;
  };
}

/** Reads one of a table's names, in any letter case. */
export function keyOf<Table extends object>(table: Table): (text: string) => keyof Table & string {
  return (text) => {
    const name = text.trim().toLowerCase();
    if (!Object.hasOwn(table, name)) throw new InvalidArgumentError(`Give one of ${Object.keys(table).join(", ")}.`);
    return name as keyof Table & string;
  };
}

export function onOrOff(text: string): boolean {
  const word = text.trim().toLowerCase();
  if (word !== "on" && word !== "off") throw new InvalidArgumentError("Give on or off.");
  return word === "on";
}

let isInputTaken = false;

/** A second reader would find it empty, and send nothing in the place of what was meant. */
export function standardInput(): AsyncIterable<Buffer> {
  if (isInputTaken) throw new Error("standard input can be read only once, so give - for one file only");
  isInputTaken = true;
  return process.stdin;
}

/** `-` is standard input. */
export async function readBytes(file: string): Promise<Buffer> {
  try {
    return await (file === "-" ? buffer(standardInput()) : readFile(file));
  } catch (error) {
    throw new SetupError(`Cannot read ${file}: ${messageOf(error)}.`);
  }
}

/** Text that came either as an option's value or in a file. */
export async function textFrom(value: string | undefined, file: string | undefined): Promise<string | undefined> {
  if (file === undefined) return value;
  if (value !== undefined) throw new SetupError("Give the text or a file that holds it, not both.");
  const bytes = await readBytes(file);
  try {
    return decodeUtf8(bytes);
  } catch {
    throw new SetupError(`${file} is not UTF-8 text. Save it as UTF-8 and try again.`);
  }
}

/** Resolves at the first SIGTERM or SIGINT. Later ones are ignored, because npm passes on a Ctrl-C that we also got. */
export function untilStopped(): Promise<void> {
  return new Promise((resolve) => {
    process.on("SIGTERM", () => resolve()).on("SIGINT", () => resolve());
  });
}

export function repeated(value: string, earlier: string[] | undefined): string[] {
  return [...(earlier ?? []), value];
}

/** For a command that takes the id of a mail or of something else, as it was typed. */
export function isMail(id: string): boolean {
  return kindOfId(id.trim().toLowerCase()) === "mail";
}
