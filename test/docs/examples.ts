import { type ChildProcess, spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { onTestFinished } from "vitest";
import { serve, WAKELANE, wakelaneJson } from "../support/cli.js";
import { startDns } from "../support/dns.js";
import { freePort } from "../support/programs.js";
import { temporaryFolder } from "../support/store.js";
import { type Block, CHECKOUT } from "./markdown.js";

/** Shorter than a test's timeout, so that a failure can show what was printed instead. */
const PATIENCE_MS = 40_000;

/** The ports that the docs name. Each is swapped for a free one. */
const SERVER_PORT = "8470";
const SMTP_PORT = "2525";
const RECEIVER_PORTS = ["8471", "8472"];

/** Someone who follows a page, in an empty folder and with `wakelane` installed. CONTRIBUTING.md lists the marks. */
export async function startReader(moreEnv: Record<string, string> = {}) {
  const folder = temporaryFolder();
  const bin = join(folder, "bin");
  mkdirSync(bin);
  symlinkSync(WAKELANE, join(bin, "wakelane"));

  const dns = await startDns();
  const ports: Record<string, string> = {};
  for (const port of [SERVER_PORT, SMTP_PORT, ...RECEIVER_PORTS]) ports[port] = String(await freePort());
  const withFreePorts = (text: string) => text.replace(/\b\d{4}\b/g, (port) => ports[port] ?? port);
  const env: Record<string, string> = {
    PATH: [bin, process.env.PATH].join(delimiter),
    HOME: folder,
    WAKELANE_DATA: join(folder, "data"),
    WAKELANE_PORT: withFreePorts(SERVER_PORT),
    WAKELANE_SMTP_PORT: withFreePorts(SMTP_PORT),
    WAKELANE_DNS_SERVERS: dns.address,
    WAKELANE_URL: withFreePorts(`http://127.0.0.1:${SERVER_PORT}`),
    ...moreEnv,
  };
  const screen = new Screen();
  let shell: ChildProcess | undefined;
  let scripts = 0;

  async function run({ code, marks }: Block) {
    const script = join(folder, `example-${++scripts}.sh`);
    writeFileSync(script, withFreePorts(code));
    screen.clear();
    const done = `finished ${script}`;
    const terminal = (marks.until === undefined && shell) || screen.openTerminal(folder, env);
    if (marks.until === undefined) shell = terminal;
    terminal.stdin?.write(`. '${script}' </dev/null; echo '${done}'\n`);
    await screen.shows(marks.until ?? done);
  }

  return {
    folder,
    env,
    dns,
    withFreePorts,

    /** What most pages start from: a server, an owner key, and the package among the folder's dependencies. */
    async setUp() {
      await serve(env);
      env.WAKELANE_KEY = (await wakelaneJson(["account", "new-owner-key", "main"], env)).owner_key;
      mkdirSync(join(folder, "node_modules"));
      symlinkSync(CHECKOUT, join(folder, "node_modules/wakelane"));
      symlinkSync(join(CHECKOUT, "examples"), join(folder, "examples"));
    },

    /** Rejects if a command fails or an expected line never comes. Resolves to the lines that were expected and seen. */
    async follow(blocks: Block[]) {
      const seen: string[] = [];
      for (const block of blocks) {
        if (block.marks.file) writeFileSync(join(folder, block.marks.file), withFreePorts(block.code));
        else if (isCommand(block)) await run(block);
        for (const line of expectedLines(block)) seen.push(await screen.shows(withFreePorts(line)));
      }
      return seen;
    },
  };
}

export function isCommand({ language, marks }: Block) {
  return language === "sh" && marks.untested === undefined;
}

export function expectedLines({ code, marks }: Block) {
  return marks.prints === undefined ? [] : code.trimEnd().split("\n");
}

/** All that a reader's terminals have printed since the latest command began. */
class Screen {
  readonly #changes = new EventEmitter();
  #text = "";
  #failure: string | undefined;

  openTerminal(cwd: string, env: Record<string, string>) {
    // In a process group of its own, so that whatever it starts can be ended with it.
    const bash = spawn("bash", ["--norc", "-euo", "pipefail"], { cwd, env, detached: true });
    for (const stream of [bash.stdout, bash.stderr]) {
      stream.setEncoding("utf8").on("data", (text) => {
        this.#text += text;
        this.#changes.emit("change");
      });
    }
    const closed = once(bash, "close").then(([code]) => {
      this.#failure = `A command exited with ${code}`;
      this.#changes.emit("change");
    });
    onTestFinished(async () => {
      if (bash.pid && bash.exitCode === null) process.kill(-bash.pid, "SIGKILL");
      await closed;
    });
    return bash;
  }

  clear() {
    this.#text = "";
  }

  /** Resolves to the text that matches `line`, in which `…` is anything and a run of spaces is any run. */
  async shows(line: string) {
    const escaped = line.trim().replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
    const pattern = new RegExp(escaped.replaceAll("…", ".*").replace(/ +/g, " +"));
    const signal = AbortSignal.timeout(PATIENCE_MS);
    for (;;) {
      const match = pattern.exec(this.#text);
      if (match) return match[0];
      if (this.#failure) throw new Error(`${this.#failure} before "${line}" was printed:\n${this.#text}`);
      await once(this.#changes, "change", { signal }).catch(() => {
        this.#failure = "Time ran out";
      });
    }
  }
}
