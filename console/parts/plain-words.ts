import { WakelaneError } from "../../src/client/transport.js";
import { operations } from "../../src/contract/operations.js";

const FIELD_NAMES = new Set(Object.values(operations).flatMap(({ input }) => Object.keys(input.shape)));
/** As the API starts each fault: `allow.1 must be …`. */
const FIELD_AT_FAULT =
  /(?<=^|; )([a-z_]+)((?:\.\w+)*)(?= (?:must|is|are|may|cannot|has|holds|needs|does|takes|should|Too|Invalid)\b)/g;

/** An error in the words of the page, not of the API. `labelOf` gives a field's label by its name. */
export function inPlainWords(error: Error, labelOf: (name: string) => string | undefined = () => undefined): string {
  if (error instanceof TypeError) return "Something went wrong on this page. Reload it, and try again.";
  if (!(error instanceof WakelaneError)) return error.message;
  if (error.code === "unreachable") return "No answer from the server. Check your connection, and try again.";
  const message = error.message.replace(
    "`wakelane account sign-in SLUG`",
    "On the server, `wakelane account sign-in` with your account's name",
  );
  if (error.code !== "invalid_request") return message;
  const label = (name: string): string =>
    labelOf(name) ?? name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");
  return message
    .replace(FIELD_AT_FAULT, (whole, name: string, path: string) => {
      if (!FIELD_NAMES.has(name)) return whole;
      const index = /\.(\d+)/.exec(path)?.[1];
      return index ? `${label(name)}: entry ${Number(index) + 1}` : label(name);
    })
    .replace(/(?<=^|\s)[a-z]+(?:_[a-z]+)+\b/g, (name) => (FIELD_NAMES.has(name) ? `“${label(name)}”` : name));
}
