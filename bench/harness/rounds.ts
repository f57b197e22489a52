import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Contender } from "../contenders/contender.js";
import { encodePost } from "./http-messages.js";
import { type Receiver, startReceiver } from "./receiver.js";

export interface RunOptions {
  rounds: number;
  /** A folder for CPU profiles. */
  profile?: string;
  /** Which contenders take part. All, if left out. */
  only?: string[];
}

/** A running contender, with what it takes to measure it. */
export interface Track {
  url: string;
  receiver: Receiver;
  /** A handoff to each lane, encoded ahead of time. */
  requests: Buffer[];
  ownerKey?: string;
  peakMemoryMb(): number;
}

type TrackOptions = RunOptions & { lanes: number };

/**
 * Measures the contenders in turn, round after round, so that a slow spell of the machine falls on them all.
 * The first round is a warm-up. Resolves to the results of the others, by contender's name.
 */
export async function interleave<Result>(
  contenders: Contender[],
  options: TrackOptions,
  measure: (track: Track) => Promise<Result>,
): Promise<Map<string, Result[]>> {
  const folder = await mkdtemp(join(tmpdir(), "wakelane-bench-"));
  const entries = [];
  try {
    for (const contender of contenders) {
      const track = await openTrack(contender, await mkdtemp(join(folder, "data-")), options);
      entries.push({ name: contender.name, track, results: [] as Result[] });
    }
    for (const { track } of entries) await measure(track);
    for (let round = 0; round < options.rounds; round++) {
      for (const { track, results } of entries) results.push(await measure(track));
    }
    return new Map(entries.map(({ name, results }) => [name, results]));
  } finally {
    for (const { track } of entries) await track.close();
    await rm(folder, { recursive: true });
  }
}

async function openTrack(contender: Contender, folder: string, options: TrackOptions) {
  const lanes = Array.from({ length: options.lanes }, (_, index) => `lane-${index}`);
  const nodeFlags = profileFlags(options, contender.name);
  const receiver = await startReceiver();
  const { url, key, stop, ...more } = await contender.start({ lanes, target: receiver.target, folder, nodeFlags });
  const route = new URL("/v1/handoffs", url);
  return {
    ...more,
    url,
    receiver,
    requests: lanes.map((to) => encodePost(route, key, { to, summary: `Draft the weekly summary for ${to}` })),
    async close() {
      await stop();
      receiver.close();
    },
  };
}

export function profileFlags({ profile }: RunOptions, name: string): string[] {
  return profile ? ["--cpu-prof", `--cpu-prof-dir=${join(profile, name)}`] : [];
}
