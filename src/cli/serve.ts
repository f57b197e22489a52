import { Operator } from "../app/operator.js";
import { startServer } from "../app/server.js";
import { VERSION } from "../base/version.js";
import { readSettings } from "../config/settings.js";
import { untilStopped } from "./command.js";
import { say, sayJson, warn } from "./output.js";

export async function serve({ json, port }: { json?: true; port?: string }): Promise<void> {
  const stopped = untilStopped();
  const settings = readSettings({ ...process.env, WAKELANE_PORT: port });
  const server = await startServer(settings);
  for (const name of settings.strayNames)
    warn(`wakelane: ${name} is not a setting, and has no effect. Check its spelling.`);
  try {
    // Only now that the start cannot fail any more, so that the way in is sure to be shown.
    const operator = new Operator(server.services);
    const first = await operator.createFirstAccount();
    const store = settings.databaseUrl ? "PostgreSQL" : settings.dataFolder;
    if (json)
      sayJson(
        { url: server.url, smtp_port: server.smtpPort ?? null, version: VERSION, store, first_account: first ?? null },
        0,
      );
    else
      say(
        `Wakelane ${VERSION} is ready at ${server.url} (store: ${store}; SMTP: ${server.smtpPort ? `port ${server.smtpPort}` : "off"}).\n${await nextSteps(operator, server.url, first)}`,
      );
    await stopped;
  } finally {
    await server.stop();
  }
}

async function nextSteps(operator: Operator, url: string, first: string | undefined): Promise<string> {
  const wakelane = process.env.npm_command ? "npx wakelane" : "wakelane";
  if (!first) return `\`${wakelane} --help\` lists the commands, and \`${wakelane} demo\` shows a wake.`;
  // Output that is not a terminal ends up in a log, where no key belongs.
  const key = process.stdout.isTTY
    ? `${(await operator.newOwnerKey(first)).owner_key}   # shown only now`
    : `…   # from: ${wakelane} account new-owner-key ${first}`;
  return `
Made the account "${first}". To use it, in another terminal:

  export WAKELANE_URL=${url}
  export WAKELANE_KEY=${key}
  ${wakelane} lane create assistant
  ${wakelane} send assistant "Draft the weekly summary"

To watch a whole handoff with its wake first: ${wakelane} demo`;
}
