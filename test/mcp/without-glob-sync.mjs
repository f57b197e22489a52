// The conformance checker imports `fs.globSync`, which Node 20 lacks, and which no server scenario calls.
import { register } from "node:module";
import { isMainThread } from "node:worker_threads";

if (isMainThread) register(import.meta.url);

export function resolve(specifier, context, next) {
  if (!/^(node:)?fs$/.test(specifier) || !/node_modules.*\/conformance/.test(context.parentURL ?? ""))
    return next(specifier, context);
  return {
    shortCircuit: true,
    url: "data:text/javascript,export * from 'node:fs'; export { default } from 'node:fs'; export let globSync;",
  };
}
