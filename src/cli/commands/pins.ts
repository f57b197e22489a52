import type { Output, Pin } from "../../client/index.js";
import { api, listing, type Parent, print, printing } from "../command.js";
import { pageTable, table } from "../output.js";
import { NOTE_COLUMNS } from "./handoffs.js";

const PIN_COLUMNS = { id: (pin: Pin) => pin.id, for: (pin: Pin) => pin.lane ?? "(team)", text: (pin: Pin) => pin.text };

function showMount({
  team_pins = [],
  lane_pins = [],
  open_handoffs,
  recent_notes,
  open_mail,
  decisions,
  omitted,
}: Output<"whatHappenedLast">): string {
  const section = (title: string, rows: string, more = 0): string =>
    `${title}\n${rows}${more > 0 ? `\n… and ${more} more` : ""}`;
  return [
    section("Team pins", table(team_pins, PIN_COLUMNS, "None."), omitted.team_pins),
    section("Lane pins", table(lane_pins, PIN_COLUMNS, "None."), omitted.lane_pins),
    section("Open handoffs", table(open_handoffs, NOTE_COLUMNS, "None."), omitted.open_handoffs),
    section("Open mail", open_mail.join("\n") || "None.", omitted.open_mail),
    section("Unread decisions", decisions.join("\n") || "None.", omitted.decisions),
    section("Your latest notes", table(recent_notes, NOTE_COLUMNS, "None."), omitted.recent_notes),
  ].join("\n\n");
}

export function addPinCommands(program: Parent): void {
  const pin = program.command("pin").description("the rules that agents read first");

  listing(pin, "list", "list the pins", true)
    .option("--lane <lane>", "only those that apply to this lane")
    .action(async ({ json, ...filter }) => {
      print(json, await api().listPins(filter), (pins) => pageTable(pins, PIN_COLUMNS, "No pins."));
    });

  printing(pin, "add", "pin a rule for the team, or for one lane")
    .argument("<text>")
    .option("--lane <lane>", "for this lane only")
    .action(async (text, { json, lane }) => {
      print(json, await api().createPin({ text, lane }), (made) => `Pinned ${made.id} for ${made.lane ?? "the team"}.`);
    });

  printing(pin, "delete", "remove a pin")
    .argument("<id>")
    .action(async (id, { json }) => print(json, await api().deletePin({ id }), () => `Removed ${id}.`));

  printing(program, "mount", "what an agent reads first: pins, open handoffs and its latest notes").action(
    async ({ json }) => {
      print(json, await api().whatHappenedLast({ mount: true }), showMount);
    },
  );
}
