import type { Operator } from "../app/operator.js";
import { shorten } from "../base/text.js";
import { table } from "./output.js";

type Diagnosis = Awaited<ReturnType<Operator["diagnose"]>>;

export function showDiagnosis({ records, notes, ok }: Diagnosis): string {
  const rows = table(
    records,
    {
      status: (record) => record.status.replace("_", " "),
      name: (record) => record.name,
      type: (record) => record.type,
      publish: (record) => record.value,
      found: (record) => shorten(record.found.join(", "), 50) || null,
    },
    "",
  );
  const verdict = ok
    ? []
    : ["Publish the records that are not ok, then run this again. DNS can take some minutes to show them."];
  return [rows, ...notes, ...verdict].join("\n\n");
}
