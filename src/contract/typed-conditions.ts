import type { Conditions } from "./hooks.js";

/** A hook's `when` as people type it: `PATH=VALUE` for each condition, with commas between the values that will do. */

const VALUE = /\s*(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|([^,"'\s][^,]*?))\s*(?:,|$)/gy;

export function readConditions(lines: string[]): Conditions {
  const conditions = new Map<string, string[]>();
  for (const line of lines.map((each) => each.trim()).filter(Boolean)) {
    const [, path, rest = ""] = /^([^=!<>~\s]+)\s*==?(.*)$/.exec(line) ?? [];
    const found = [...rest.matchAll(VALUE)];
    if (!path || found.length === 0 || found.map(([whole]) => whole).join("") !== rest)
      throw new Error(`"${line}" is not a condition. Write PATH=VALUE, as in action=opened or action=opened,closed.`);
    const values = found.map(([, quoted, single, bare]) => quoted?.replace(/\\(["\\])/g, "$1") ?? single ?? bare ?? "");
    conditions.set(path, [...(conditions.get(path) ?? []), ...values]);
  }
  return Object.fromEntries(
    [...conditions].map(([path, values]) => [path, values.length > 1 ? values : `${values[0]}`]),
  );
}

export function writeConditions(when: Conditions): string[] {
  const write = (value: unknown): string => (/^$|^[\s='"]|,|\s$/.test(`${value}`) ? JSON.stringify(value) : `${value}`);
  return Object.entries(when).map(([path, values]) => `${path}=${[values].flat().map(write).join(",")}`);
}
