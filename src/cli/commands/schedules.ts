import type { Schedule } from "../../contract/schedules.js";
import { ownZone, timeInZone } from "../../contract/time-zones.js";
import { SetupError } from "../../platform/errors.js";
import { counted } from "../../platform/text.js";
import { api, listing, type Parent, print, printing, textFrom } from "../command.js";
import { facts, indented, pageTable } from "../output.js";

const CRON_HELP = 'when, in quotes: "0 3 * * *", "30 8 * * mon-fri" or @hourly';

const COLUMNS = {
  id: ({ id }: Schedule) => id,
  to: ({ to }: Schedule) => to,
  cron: ({ cron }: Schedule) => cron,
  zone: ({ timezone }: Schedule) => timezone,
  next: ({ next_at, timezone }: Schedule) => (next_at ? timeInZone(next_at, timezone) : "paused"),
  last: ({ last_handoff, skipped }: Schedule) =>
    last_handoff && `${last_handoff.outcome ?? last_handoff.status}${skipped ? `, ${skipped.count} skipped` : ""}`,
  summary: ({ summary }: Schedule) => summary,
};

function outlook({ in_words, next_at, timezone }: Schedule): string {
  return `${in_words}, in ${timezone}. ${next_at ? `It runs next on ${timeInZone(next_at, timezone)}.` : "It is paused."}`;
}

function showSchedule(schedule: Schedule): string {
  const { last_handoff: last, skipped, timezone, body } = schedule;
  const head = facts({
    id: schedule.id,
    to: schedule.to,
    summary: schedule.summary,
    cron: `${schedule.cron} (${schedule.in_words})`,
    zone: timezone,
    next: COLUMNS.next(schedule),
    last: last
      ? `${last.id}, ${last.outcome ?? last.status}, sent on ${timeInZone(last.created_at, timezone)}`
      : undefined,
    result: last?.result_id ? `wakelane thread ${last.thread_id}` : undefined,
    skipped: skipped
      ? `${counted(skipped.count, "run")}, last on ${timeInZone(skipped.last_at, timezone)}. ${skipped.why}`
      : undefined,
  });
  return body ? `${head}\n\n${indented(body)}` : head;
}

function machineZone(): string {
  const zone = ownZone();
  if (!zone) throw new SetupError("This machine's time zone has no name. Give one, as in --timezone Europe/Berlin.");
  return zone;
}

export function addScheduleCommands(program: Parent): void {
  const schedule = program.command("schedule").description("hand a lane work at set times (owner)");
  const writing = (name: string, description: string) =>
    printing(schedule, name, description)
      .option("--body <text>", "the full text of each handoff")
      .option("--body-file <file>", "read the full text from a file, or with - from standard input");
  const ofOne = (name: string, description: string) => printing(schedule, name, description).argument("<id>");

  listing(schedule, "list", "list the schedules, with when each runs next", true).action(async ({ json, ...page }) => {
    print(json, await api().listSchedules(page), (schedules) => pageTable(schedules, COLUMNS, "No schedules."));
  });

  writing("add", "add a schedule")
    .argument("<lane>")
    .argument("<summary>", "one line, in quotes")
    .requiredOption("--cron <line>", CRON_HELP)
    .option("--timezone <zone>", "such as Europe/Berlin (default: this machine's)")
    .option("--paused", "do not start it yet")
    .option("--idempotency-key <key>", "makes it safe to run this command again")
    .action(async (to, summary, { json, body, bodyFile, cron, timezone = machineZone(), paused, idempotencyKey }) => {
      const input = { to, summary, body: await textFrom(body, bodyFile), cron, timezone, paused };
      print(
        json,
        await api().createSchedule(input, { idempotencyKey }),
        (made) => `Added ${made.id} for ${made.to}. ${outlook(made)}`,
      );
    });

  ofOne("show", "show a schedule, its last handoff and what it has skipped").action(async (id, { json }) => {
    print(json, await api().getSchedule({ id }), showSchedule);
  });

  writing("set", "change a schedule")
    .argument("<id>")
    .option("--to <lane>", "the lane that gets its handoffs")
    .option("--summary <text>", "one line, in quotes")
    .option("--cron <line>", CRON_HELP)
    .option("--timezone <zone>", "such as Europe/Berlin")
    .action(async (id, { json, body, bodyFile, ...changes }) => {
      const text = await textFrom(body, bodyFile);
      if (text === undefined && Object.keys(changes).length === 0)
        throw new SetupError("Say what to change: --to, --summary, --body, --cron or --timezone.");
      print(json, await api().updateSchedule({ id, body: text, ...changes }), (saved) => `Saved. ${outlook(saved)}`);
    });

  ofOne("pause", "stop a schedule until you resume it").action(async (id, { json }) => {
    print(json, await api().updateSchedule({ id, paused: true }), (paused) => `Paused ${paused.id}.`);
  });

  ofOne("resume", "start a paused schedule again, from its next time").action(async (id, { json }) => {
    print(json, await api().updateSchedule({ id, paused: false }), (resumed) => `Resumed. ${outlook(resumed)}`);
  });

  ofOne("run", "send a schedule's handoff once now").action(async (id, { json }) => {
    print(
      json,
      await api().runSchedule({ id }),
      ({ to, last_handoff: sent }) => `Sent ${sent?.id} to ${to}, in the thread ${sent?.thread_id}.`,
    );
  });

  ofOne("delete", "delete a schedule, and keep the handoffs that it has sent").action(async (id, { json }) => {
    print(json, await api().deleteSchedule({ id }), () => `Deleted ${id}.`);
  });
}
