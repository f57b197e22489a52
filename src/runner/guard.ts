/**
 * A process of its own, beside each run. A runner that is killed or frozen cannot stop its command, which would
 * then work beside the next runner's. Each line of input says how many more milliseconds the command may live.
 */
import { createInterface } from "node:readline";

function killCommand(): void {
  try {
    process.kill(-Number(process.argv[2]), "SIGKILL");
  } finally {
    process.exit();
  }
}

let deadline: NodeJS.Timeout | undefined;
for await (const line of createInterface(process.stdin)) {
  clearTimeout(deadline);
  deadline = setTimeout(killCommand, Number(line));
}
killCommand();
