import { execFileSync } from "node:child_process";
import { constants, mkdtempSync, openSync, rmSync } from "node:fs";
import { Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";

export interface Pipe {
  reader: Socket;
  /** A file descriptor, which the caller closes once the child has it. */
  writer: number;
}

/**
 * For a command's output and errors. What Node calls a pipe is a socket, on which `echo > /dev/stderr` fails.
 * We make do with those only where there is no `mkfifo` or no temporary folder, and this then gives none.
 */
export function openPipes(): Pipe[] {
  let folder: string | undefined;
  try {
    folder = mkdtempSync(join(tmpdir(), "wakelane-pipes-"));
    const paths = [join(folder, "stdout"), join(folder, "stderr")];
    execFileSync("mkfifo", paths, { env: { PATH: "/usr/bin:/bin" }, stdio: "ignore" });
    return paths.map((path) => ({
      reader: new Socket({ fd: openSync(path, constants.O_RDONLY | constants.O_NONBLOCK), writable: false }),
      writer: openSync(path, constants.O_WRONLY),
    }));
  } catch {
    return [];
  } finally {
    if (folder) rmSync(folder, { recursive: true, force: true });
  }
}
