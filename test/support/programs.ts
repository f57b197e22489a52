import { existsSync, readdirSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { delimiter, join } from "node:path";

/** The path of a program that some tests need. Without it they skip, except under CI, where they must run. */
export function findProgram(name: string, moreFolders: string[] = []) {
  const folders = [...(process.env.PATH ?? "").split(delimiter), ...moreFolders];
  const found = folders.map((folder) => join(folder, name)).find((path) => existsSync(path));
  if (!found && process.env.CI) throw new Error(`${name} is not installed, and under CI its tests must run.`);
  return found;
}

export function findInitdb() {
  const debian = "/usr/lib/postgresql";
  const versions = existsSync(debian) ? readdirSync(debian).sort((a, b) => Number(b) - Number(a)) : [];
  return findProgram(
    "initdb",
    versions.map((version) => join(debian, version, "bin")),
  );
}

export function freePort() {
  return new Promise<number>((resolve) => {
    const server = createServer().listen(0, "127.0.0.1", () => {
      const { port } = server.address() as AddressInfo;
      server.close(() => resolve(port));
    });
  });
}
