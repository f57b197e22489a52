import type { Operator } from "../app/operator.js";
import { shorten } from "../base/text.js";

type Diagnosis = Awaited<ReturnType<Operator["diagnose"]>>;

/** Not a table: a DKIM key is some 400 characters, and must be copied whole. */
export function showDiagnosis({ records, notes, ok }: Diagnosis): string {
  const shown = records.map(({ status, name, type, value, found, optional }) =>
    [
      `${status.replace("_", " ").padEnd(12)}${name}  ${type}${optional ? "  (only for sending)" : ""}`,
      `  publish   ${value}`,
      ...(found.length > 0 ? [`  found     ${shorten(found.join(", "), 100)}`] : []),
    ].join("\n"),
  );
  const verdict = ok
    ? []
    : ["Publish the records that are not ok, then run this again. DNS can take some minutes to show them."];
  return [shown.join("\n"), ...notes, ...verdict].join("\n\n");
}
