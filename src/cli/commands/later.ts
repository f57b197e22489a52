import type { LaterWork } from "../../contract/later.js";
import { SetupError } from "../../platform/errors.js";
import { api, isMail, listing, type Parent, print, printing } from "../command.js";
import { localTime } from "../local-time.js";
import { pageTable } from "../output.js";
import { atOption, inOption, whenFrom } from "../when-options.js";

function showCalledOff({ kind, object_id, lane, at }: LaterWork): string {
  if (kind === "snooze") return `${object_id} is back in the inbox of ${lane}. It was snoozed until ${localTime(at)}.`;
  const what = kind === "follow_up" ? `the follow-up on ${object_id}` : object_id;
  return `Called off ${what}, which was set for ${localTime(at)}.`;
}

export function addLaterCommands(program: Parent): void {
  printing(program, "snooze", "take an open handoff or mail out of its inbox until a time")
    .argument("<id>")
    .addOption(inOption("bring it back"))
    .addOption(atOption("bring it back"))
    .action(async (id, { json, ...when }) => {
      const until = whenFrom(when);
      if (until === undefined) throw new SetupError('Say until when, as with --in 3d or --at "tomorrow 09:00".');
      const snooze = isMail(id) ? api().snoozeDelivery : api().snoozeHandoff;
      print(json, await snooze({ id, until }), (snoozed) => `Snoozed ${snoozed.id} until ${localTime(snoozed.until)}.`);
    });

  const later = program.command("later").description("list or call off what is set for later");

  listing(later, "list", "list later handoffs and mail, snoozes and follow-ups, soonest first", true)
    .option("--lane <lane>", "one lane's only (owner)")
    .action(async ({ json, ...filter }) => {
      print(json, await api().listLater(filter), (page) =>
        pageTable(
          page,
          {
            id: (row) => row.id,
            at: (row) => localTime(row.at),
            kind: (row) => row.kind.replace("_", "-"),
            lane: (row) => row.lane,
            to: (row) => row.to.join(", ") || null,
            summary: (row) => row.summary,
          },
          "Nothing is set for later.",
        ),
      );
    });

  printing(later, "cancel", "call one off; snoozed work comes back now")
    .argument("<id>")
    .action(async (id, { json }) => print(json, await api().callOff({ id }), showCalledOff));
}
