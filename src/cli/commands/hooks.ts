import { type Conditions, HOOK_KINDS, type Hook, type HookCall, type HookKind } from "../../contract/hooks.js";
import { readConditions, writeConditions } from "../../contract/typed-conditions.js";
import { messageOf, SetupError } from "../../platform/errors.js";
import { counted } from "../../platform/text.js";
import { isLocalUrl } from "../../platform/urls.js";
import { api, listing, type Parent, print, printing, repeated, textFrom } from "../command.js";
import { facts, indented, pageTable, time } from "../output.js";
import { askPassword, hasTerminal } from "../prompts.js";

const WHEN_HELP = "only calls in which `event`, or a dotted path into the payload, has one of these values; repeatable";
const FILE_HELP = "read the instructions from a file, or with - from standard input";
const SECRET_HELP = "ask for the sender's secret, or read it from standard input";

interface Typed {
  when?: string[];
  instructions?: string;
  instructionsFile?: string;
  secretStdin?: true;
}

export function addHookCommands(program: Parent): void {
  const hooks = program.command("hook").description("URLs at which other services wake a lane (owner)");

  printing(hooks, "add", "make a hook, and show its URL and its secret")
    .argument("<name>")
    .requiredOption("--lane <lane>", "the lane that it wakes")
    .requiredOption("--kind <kind>", `how the sender signs: ${HOOK_KINDS.join(", ")}`)
    .option("--when <path=values>", WHEN_HELP, repeated)
    .option("--instructions <text>", "what the agent is to do with a call")
    .option("--instructions-file <file>", FILE_HELP)
    .option("--secret-stdin", SECRET_HELP)
    .action(async (name, { json, lane, kind, ...typed }) => {
      const hook = await api().createHook({ name, lane, kind: kind as HookKind, ...(await settingsFrom(typed)) });
      print(json, hook, () => showHook(hook, hook.needs_secret || typed.secretStdin ? undefined : hook.secret));
    });

  listing(hooks, "list", "list the hooks", true).action(async ({ json, ...page }) =>
    print(json, await api().listHooks(page), (found) =>
      pageTable(
        found,
        {
          name: (hook) => hook.name,
          lane: (hook) => hook.lane,
          kind: (hook) => hook.kind,
          "last call": (hook) => time(hook.last_call_at),
          url: (hook) => hook.url,
        },
        "No hooks.",
      ),
    ),
  );

  printing(hooks, "show", "show a hook")
    .argument("<hook>", "its name or id")
    .action(async (id, { json }) => print(json, await api().getHook({ id }), showHook));

  printing(hooks, "set", "change a hook; its URL stays")
    .argument("<hook>", "its name or id")
    .option("--name <name>", "rename it")
    .option("--lane <lane>", "the lane that it wakes")
    .option("--when <path=values>", `${WHEN_HELP}; replaces the filter, and "" takes it away`, repeated)
    .option("--instructions <text>", "what the agent is to do with a call")
    .option("--instructions-file <file>", FILE_HELP)
    .option("--secret-stdin", SECRET_HELP)
    .option("--new-secret", "make a secret, and show it once")
    .option("--keep-old-secret", "let the secret that is replaced work for another day")
    .action(async (id, { json, name, lane, newSecret, keepOldSecret, ...typed }) => {
      const secrets = { new_secret: newSecret, keep_old_secret: keepOldSecret };
      const hook = await api().updateHook({ id, name, lane, ...secrets, ...(await settingsFrom(typed)) });
      print(json, hook, () => showHook(hook, hook.secret));
    });

  listing(hooks, "log", "list a hook's calls and what became of each, newest first")
    .argument("<hook>", "its name or id")
    .option("--status <status>", "delivered, held, filtered or refused")
    .action(async (id, { json, status, ...page }) =>
      print(json, await api().listHookCalls({ id, status: status as HookCall["status"], ...page }), (found) =>
        pageTable(
          found,
          {
            id: (call) => call.id,
            at: (call) => time(call.at),
            status: (call) => call.status,
            event: (call) => call.event,
            payload: (call) => call.file_id,
            result: (call) => call.handoff_id ?? call.reason,
          },
          "No calls.",
        ),
      ),
    );

  printing(hooks, "replay", "hand a call to the lane now, whatever the filter says")
    .argument("<hook>", "its name or id")
    .argument("<call>", "an id from the log")
    .action(async (id, call_id, { json }) =>
      print(json, await api().replayHookCall({ id, call_id }), (call) => `Replayed as ${call.handoff_id}.`),
    );

  printing(hooks, "drop-held", "give up the calls that a hook holds back")
    .argument("<hook>", "its name or id")
    .action(async (id, { json }) =>
      print(json, await api().dropHeldCalls({ id }), ({ dropped }) => `Dropped ${counted(dropped, "call")}.`),
    );

  printing(hooks, "remove", "delete a hook, its log and its held calls")
    .argument("<hook>", "its name or id")
    .action(async (id, { json }) => print(json, await api().deleteHook({ id }), () => `Removed ${id}.`));
}

async function settingsFrom(typed: Typed): Promise<{ when?: Conditions; instructions?: string; secret?: string }> {
  if (typed.secretStdin && typed.instructionsFile === "-")
    throw new SetupError("Standard input can bring the secret or the instructions, not both.");
  return {
    when: typed.when && conditionsFrom(typed.when),
    instructions: await textFrom(typed.instructions, typed.instructionsFile),
    secret: typed.secretStdin && (await readSecret()),
  };
}

function conditionsFrom(lines: string[]): Conditions {
  try {
    return readConditions(lines);
  } catch (error) {
    throw new SetupError(messageOf(error));
  }
}

/** Never an option's value, which would stay in the shell's history. */
async function readSecret(): Promise<string> {
  const secret = await (hasTerminal() ? askPassword("Secret", true) : textFrom(undefined, "-"));
  if (!secret?.trim()) throw new SetupError("No secret came on standard input.");
  return secret;
}

function showHook(hook: Hook, secret?: string): string {
  const { name, lane, kind, url, held, instructions } = hook;
  const when = writeConditions(hook.when).join(" and ") || "every call";
  return [
    facts({ name, lane, kind, url, secret, when, held: held || undefined }),
    instructions && indented(instructions),
    secret && "Give the sender the URL and the secret. The secret is not shown again.",
    hook.needs_secret &&
      `Give the sender the URL. It then shows a secret: \`wakelane hook set ${name} --secret-stdin\` takes it.`,
    isLocalUrl(url) &&
      "Only this machine can reach that URL. Behind a tunnel, use the tunnel's host with the same path.",
  ]
    .filter(Boolean)
    .join("\n\n");
}
