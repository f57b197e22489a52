import { expect } from "vitest";
import { wakelane } from "../support/cli.js";

export type Env = Record<string, string>;

/** What a command that must succeed prints for people. */
export async function shown(args: string[], env: Env, input?: string) {
  const { code, stdout, stderr } = await wakelane(args, env, input);
  expect({ code, stderr }, args.join(" ")).toEqual({ code: 0, stderr: "" });
  return stdout;
}

/** What a command that must fail says. Standard output stays empty, so that a pipe gets no half answer. */
export async function complaint(args: string[], env: Env) {
  const { code, stdout, stderr } = await wakelane(args, env);
  expect({ code, stdout }, args.join(" ")).toEqual({ code: 1, stdout: "" });
  expect(stderr, "no stack trace").not.toMatch(/^\s+at /m);
  return stderr;
}
