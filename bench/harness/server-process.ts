import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createInterface } from "node:readline";

/** Runs a Node program that prints `{"url": …}` once it is ready. It gets no settings but `env`. */
export async function startServerProcess(args: string[], env: Record<string, string>) {
  const child = spawn(process.execPath, args, { env, stdio: ["ignore", "pipe", "inherit"] });
  const ended = once(child, "close");
  // A run that fails must leave no server behind.
  const kill = () => child.kill("SIGKILL");
  process.once("exit", kill);

  const [line] = await Promise.race([once(createInterface(child.stdout), "line"), ended.then(() => [])]);
  if (line === undefined) throw new Error(`node ${args.join(" ")} ended before it was ready.`);
  return {
    url: JSON.parse(line).url as string,
    smtpPort: JSON.parse(line).smtp_port as number,
    peakMemoryMb: () => peakMemoryOf(child.pid),
    memoryMb: () => memoryOf(child.pid, "VmRSS"),
    cpuMs: () => cpuMsOf(child.pid),
    async stop() {
      child.kill("SIGTERM");
      await ended;
      process.off("exit", kill);
    },
  };
}

/** The most that a process has had resident, in MB. NaN except on Linux. */
export function peakMemoryOf(pid: number | undefined) {
  return memoryOf(pid, "VmHWM");
}

/** The processor time of the threads that a process has now. NaN except on Linux. */
function cpuMsOf(pid: number | undefined) {
  if (process.platform !== "linux") return Number.NaN;
  // `stat` counts in steps of 10 ms, which is more than an idle server takes. `schedstat` starts with nanoseconds.
  return readdirSync(`/proc/${pid}/task`)
    .map((thread) => Number.parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, "utf8"), 10) / 1e6)
    .reduce((sum, each) => sum + each);
}

function memoryOf(pid: number | undefined, field: "VmHWM" | "VmRSS") {
  const status = process.platform === "linux" ? readFileSync(`/proc/${pid}/status`, "utf8") : "";
  return (Number(new RegExp(`${field}:\\s*(\\d+)`).exec(status)?.[1]) * 1024) / 1e6;
}
