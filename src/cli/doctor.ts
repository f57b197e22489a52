import type { Operator } from "../app/operator.js";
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
    },
    "",
  );
  const differences = records
    .filter(({ status }) => status === "wrong" || status === "dns_failed")
    .map(({ name, type, found }) => `The lookup of ${type} ${name} gave: ${found.join(", ")}`);
  const verdict = ok
    ? []
    : ["Publish the records that are not ok, then run this again. DNS can take some minutes to show them."];
  return [rows, ...differences, ...notes, ...verdict].join("\n\n");
}
