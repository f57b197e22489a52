import type { Conditions } from "../../contract/hooks.js";

/** Why `when` keeps a call out, if it does. The reason quotes the owner's words, and none of the sender's. */
export function objectionTo(when: Conditions, event: string | null, payload: unknown): string | undefined {
  for (const [path, wanted] of Object.entries(when)) {
    // As text, since a form has no numbers, and neither has a command line.
    const allowed = [wanted].flat().map(String);
    const found = path === "event" ? [event] : path.split(".").reduce(step, [payload]).flat();
    if (found.some((value) => isPlain(value) && allowed.includes(String(value)))) continue;
    return found.length === 0 ? `The payload has no ${path}.` : `${path} is not ${allowed.join(" or ")}.`;
  }
  return undefined;
}

/** In a list, a number picks one entry and a name looks into each. */
function step(values: unknown[], name: string): unknown[] {
  return (/^\d+$/.test(name) ? values : values.flat()).flatMap((value) =>
    !isPlain(value) && Object.prototype.propertyIsEnumerable.call(value, name)
      ? [(value as Record<string, unknown>)[name]]
      : [],
  );
}

function isPlain(value: unknown): boolean {
  return value === null || typeof value !== "object";
}
