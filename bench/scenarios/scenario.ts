import type { RunOptions } from "../harness/rounds.js";

/** One thing to measure. To add another, write a file like this one's neighbours and list it in `main.ts`. */
export interface Scenario {
  /** Picks it on the command line. */
  name: string;
  workload: string;
  run(options: RunOptions): Promise<Report>;
}

export interface Report {
  /** Rows by name, each with its columns by name. */
  table: Record<string, Record<string, number>>;
  /** Missing any of these fails the run. */
  targets: Target[];
}

export interface Target {
  claim: string;
  /** NaN if it was not measured in this run. */
  figure: number;
  met: boolean;
}

export function atLeast(bound: number, figure: number, what: string): Target {
  return { claim: `${what} is at least ${bound}`, figure, met: figure >= bound };
}

export function atMost(bound: number, figure: number, what: string): Target {
  return { claim: `${what} is at most ${bound}`, figure, met: figure <= bound };
}
