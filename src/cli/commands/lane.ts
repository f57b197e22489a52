import { sortedByName } from "../../client/by-name.js";
import { api, listing, type Parent, print, printing } from "../command.js";
import { facts, pageTable, time } from "../output.js";
import { addLaneSteeringCommands, orElse } from "./steering.js";

function showKeyOnce({ key_id, key }: { key_id: string; key: string }, lane: string): string {
  return `${facts({ lane, "key id": key_id, key })}\n\nThe key is shown only now. Give it to the lane's agent as WAKELANE_KEY.`;
}

export function addLaneCommands(program: Parent): void {
  const lane = program.command("lane").description("lanes and their keys");

  listing(lane, "list", "list the lanes", true).action(async ({ json, ...page }) => {
    print(json, await api().listLanes(page), (lanes) =>
      pageTable(
        { ...lanes, data: sortedByName(lanes.data) },
        { lane: (row) => row.name, created: (row) => time(row.created_at) },
        "No lanes.",
      ),
    );
  });

  listing(lane, "status", "say how each lane is doing").action(async ({ json, ...page }) => {
    print(json, await api().listLaneStates(page), (lanes) =>
      pageTable(
        { ...lanes, data: sortedByName(lanes.data) },
        { lane: (row) => row.name, state: (row) => row.state, detail: (row) => row.detail },
        "No lanes.",
      ),
    );
  });

  printing(lane, "create", "make a lane and its first key")
    .argument("<name>")
    .action(async (name, { json }) => {
      print(json, await api().createLane({ name }), (made) => showKeyOnce(made, made.name));
    });

  addLaneSteeringCommands(lane);

  printing(lane, "new-key", "make another key for a lane")
    .argument("<lane>")
    .option("--label <text>", "what the key is for")
    .action(async (name, { json, label }) => {
      print(json, await api().createKey({ lane: name, label }), (made) => showKeyOnce(made, made.lane));
    });

  listing(lane, "keys", "list the keys of one lane, or of all")
    .argument("[lane]")
    .action(async (name, { json, ...page }) => {
      print(json, await api().listKeys({ lane: name, ...page }), (keys) =>
        pageTable(
          keys,
          {
            "key id": (row) => row.id,
            lane: (row) => row.lane,
            status: (row) => row.status,
            created: (row) => time(row.created_at),
            kind: (row) => row.kind,
            label: (row) => row.label,
          },
          "No keys.",
        ),
      );
    });

  for (const [name, description, paused] of [
    ["pause-key", "refuse one key until it is resumed; its lane is still woken", true],
    ["resume-key", "let a paused key work again", false],
  ] as const) {
    printing(lane, name, description)
      .argument("<key-id>")
      .action(async (id, { json }) => {
        const advice = `\`lane keys\` lists the ids. For a whole lane, use \`lane ${paused ? "pause" : "resume"}\`.`;
        const key = await api().updateKey({ id, paused }).catch(orElse(advice));
        print(json, key, () => `${key.id} of ${key.lane} is ${key.status}.`);
      });
  }

  printing(lane, "revoke-key", "revoke a key for good")
    .argument("<key-id>")
    .action(async (id, { json }) => {
      print(json, await api().revokeKey({ id }), (key) =>
        [
          `${key.id} of ${key.lane} is revoked.`,
          ...key.ended_subscriptions.map((ended) => `The subscription ${ended} ended with it.`),
        ].join("\n"),
      );
    });
}
