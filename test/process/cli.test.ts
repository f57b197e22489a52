import { copyFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { CommandUnknownOpts } from "@commander-js/extra-typings";
import { describe, expect } from "vitest";
import { createProgram } from "../../src/cli/program.js";
import { createClient, verifyWake } from "../../src/client/index.js";
import { startProgram, wakelane, wakelaneJson } from "../support/cli.js";
import { freePort } from "../support/programs.js";
import { newStore, onPostgres, temporaryFolder, test } from "../support/store.js";
import { complaint, type Env, shown } from "./commands.js";
import { PATIENTLY, serveAccount, startWithLane } from "./running.js";

function pathsBelow(command: CommandUnknownOpts): string[][] {
  return [[], ...command.commands.flatMap((sub) => pathsBelow(sub).map((path) => [sub.name(), ...path]))];
}

describe.skipIf(onPostgres)("with no server", () => {
  test("every command and subcommand takes --help", async () => {
    const paths = pathsBelow(createProgram());
    expect(paths).toContainEqual(["account", "set-plan"]);
    async function checkTheRest() {
      for (let path = paths.pop(); path; path = paths.pop()) {
        // The usage line gives a command's other verb too, as in delete|remove.
        expect((await shown([...path, "--help"], {})).replace(/\|\w+/, "")).toContain(
          `Usage: ${["wakelane", ...path].join(" ")} `,
        );
      }
    }
    await Promise.all([checkTheRest(), checkTheRest()]);
  });

  test("a mistake exits 1 and says what to do", async () => {
    const nobodyThere = { WAKELANE_URL: `http://127.0.0.1:${await freePort()}`, WAKELANE_KEY: "key" };
    const WAKELANE_DATA = temporaryFolder();
    const mistakes: [string[], Env, RegExp][] = [
      [["sned"], {}, /Did you mean send/],
      [["send", "assistant"], {}, /missing required argument 'summary'.*--help/s],
      [["inbox"], {}, /Set WAKELANE_KEY/],
      [["inbox"], nobodyThere, /No answer from .*Start the server with `wakelane serve`/],
      [["account", "list"], { WAKELANE_DATA }, /There is no store in .*Set WAKELANE_DATA/],
    ];
    await Promise.all(mistakes.map(async ([args, env, advice]) => expect(await complaint(args, env)).toMatch(advice)));
    expect(readdirSync(WAKELANE_DATA)).toEqual([]);
  });

  test("demo passes a handoff and its result, has a mail wake an agent, and leaves nothing behind", async () => {
    const TMPDIR = temporaryFolder();
    const [text, { steps }] = await Promise.all([shown(["demo"], { TMPDIR }), wakelaneJson(["demo"], { TMPDIR })]);
    expect(text).toMatch(/ms {2}planner hands over .* assistant is woken: signature verified/);
    expect(text).toMatch(/ms {2}assistant closes it .* planner is woken: signature verified/);
    expect(text).toMatch(/over SMTP.*message\.held.*woken by message\.received: signature verified/s);
    expect(steps.at(-1).step).toBe('assistant reads the mail: "When will it ship?"');
    expect(steps).toContainEqual({
      step: "The delivery log says: assistant delivered, planner delivered.",
      ms: expect.any(Number),
    });
    expect(readdirSync(TMPDIR)).toEqual([]);
  });
});

describe("everyday work", () => {
  test("a handoff goes out and its result comes back, in JSON", async () => {
    const { asOwner, receiver } = await startWithLane();
    const { key } = await wakelaneJson(["lane", "create", "writer"], asOwner);
    const asWriter = { ...asOwner, WAKELANE_KEY: key };
    const { secret } = await wakelaneJson(["wake", "set", "writer", receiver.url], asOwner);

    const sent = JSON.parse(await shown(["send", "writer", "Draft", "--body-file", "-", "--json"], asOwner, "Résumé"));
    expect(sent).toMatchObject({ from: "owner", to: "writer", body: "Résumé", status: "open" });
    const { headers, raw } = await receiver.call(1);
    expect(verifyWake(secret, headers, raw)).toBe(true);
    expect(await wakelaneJson(["inbox"], asWriter)).toMatchObject({ data: [{ id: sent.id }], next_cursor: null });

    const { result_id } = await wakelaneJson(["close", sent.id, "--result", "Done"], asWriter);
    const [inbox, log] = await Promise.all([wakelaneJson(["inbox"], asOwner), wakelaneJson(["log"], asOwner)]);
    expect(inbox.data).toMatchObject([{ id: result_id, summary: "Done", is_result: true }]);
    expect(log.data).toMatchObject([{ lane: "writer", outcome: "delivered", handoff_ids: [sent.id] }]);
  });

  test("people get tables and sentences", async () => {
    const { asOwner, owner } = await startWithLane("solo");
    const { key } = await owner.createKey({ lane: "assistant" });
    const asAssistant = { ...asOwner, WAKELANE_KEY: key };
    const [sent] = await Promise.all([
      shown(["send", "assistant", "Draft the summary", "--body", "Three bullets"], asOwner),
      shown(["pin", "add", "Write plainly"], asOwner),
    ]);
    const [, id = "", thread = ""] = /^Sent (\S+) to assistant, in the thread (\S+)\.\n$/.exec(sent) ?? [];
    await expect.poll(async () => (await owner.listWakes()).data, PATIENTLY).toHaveLength(1);

    const views: [string[], Env, RegExp][] = [
      [["inbox"], asAssistant, /^ID +CREATED +FROM +TO +STATUS +SUMMARY\n\S+ +\S+Z +owner +assistant +open +Draft the/],
      [["thread", thread], asAssistant, /summary +Draft the summary\n\n {4}Three bullets/],
      [["mount"], asAssistant, /Team pins.*Write plainly.*Open handoffs.*Draft the summary/s],
      [["notes", "bullets"], asOwner, /Draft the summary/],
      [["lane", "--limit", "1"], asOwner, /^LANE +CREATED\n.+\n\nThere is more: add --cursor \S+/],
      [["lane"], asOwner, /^LANE.*\nassistant .*\nowner /],
      [["lane", "status"], asOwner, /^LANE.*\nassistant .*\nowner /],
      [["log"], asOwner, /assistant +wb_\S+ +1 +1 +delivered +200/],
      [["usage"], asOwner, /wakes +1\nallowance +500/],
    ];
    await Promise.all(views.map(async ([args, env, view]) => expect(await shown(args, env)).toMatch(view)));
    expect(await shown(["close", id], asAssistant)).toBe(`Closed ${id}.\n`);

    await owner.sendHandoff({ to: "assistant", summary: "Still open" });
    expect(await shown(["thread", "delete", thread], asOwner)).toBe("Deleted 1 thread.\n");
    const deleteAll = ["thread", "delete", "--lane", "owner", "--since", "2020-01-01"];
    expect(await shown(deleteAll, asOwner)).toMatch(/^Deleted 0 threads\. Kept 1 with open handoffs/);
    expect(await shown([...deleteAll, "--include-open"], asOwner)).toBe("Deleted 1 thread.\n");
  });

  test("a refusal exits 1 with advice, and with --json as JSON", async () => {
    const { asOwner, receiver } = await startWithLane();
    receiver.status = 500;
    const [wrongKey, tooLong, wakeTest] = await Promise.all([
      complaint(["inbox"], { ...asOwner, WAKELANE_KEY: "wrong" }),
      complaint(["send", "assistant", "x".repeat(281), "--json"], asOwner),
      wakelane(["wake", "test", "assistant"], asOwner),
    ]);
    expect(wrongKey).toMatch(/^wakelane: .*WAKELANE_KEY\.\n$/);
    expect(JSON.parse(tooLong)).toEqual({
      error: { code: "invalid_request", message: expect.stringMatching(/summary.*280/) },
    });
    expect(wakeTest).toMatchObject({ code: 1, stdout: expect.stringMatching(/^Failed\. .*500/) });
  });

  test("a sender's control characters do not reach the terminal", async () => {
    const { asOwner, owner } = await startWithLane();
    // Clear the screen, ring the bell, the one-byte form of an escape sequence, and right-to-left text.
    const hostile = "before \u001b[2J \u0007 \u009b2J \u202e after";
    const { id } = await owner.sendHandoff({ to: "assistant", summary: hostile, body: `${hostile}\rover` });
    const [list, full, json] = await Promise.all([
      shown(["inbox", "--lane", "assistant"], asOwner),
      shown(["inbox", id], asOwner),
      shown(["inbox", id, "--json"], asOwner),
    ]);
    for (const text of [list, full, json]) {
      expect(text).toMatch(/before .* after/);
      expect(text).not.toMatch(/(?!\n)[\p{Cc}\u202e]/u);
    }
    expect(JSON.parse(json).body).toBe(`${hostile}\rover`);
  });

  test("listen verifies a real wake, and refuses one signed with another secret", async () => {
    const { owner, secret } = await startWithLane();
    const listener = startProgram(["listen", "--port", "0", "--secret", secret], {});
    const [, url = ""] = await listener.printed(/Listening at (\S+)\./);
    await owner.setWakeTarget({ lane: "assistant", url });
    await owner.sendHandoff({ to: "assistant", summary: "Hello, listener" });
    await listener.printed(/handoff\.wake {2}signature verified.*Hello, listener/s);

    await owner.setWakeTarget({ lane: "assistant", url, secret: "another secret" });
    expect(await owner.testWakeTarget({ lane: "assistant" })).toMatchObject({ outcome: "failed", http_status: 401 });
    await listener.printed(/REFUSED with 401: the signature does not match/);
    expect((await listener.kill("SIGINT")).code).toBe(0);
  });
});

describe("while the server runs, the operator", () => {
  test("makes accounts and keys that work at once", async () => {
    const { account, server } = await startWithLane();
    const [made, another, taken] = await Promise.all([
      wakelaneJson(["account", "create", "Globex", "--plan", "team"], account.env),
      wakelaneJson(["account", "new-owner-key", "acme"], account.env),
      complaint(["account", "create", "acme"], account.env),
    ]);
    const accountOf = (key: string) => createClient({ url: server.url, key }).getAccount();
    expect(made).toEqual({ slug: "globex", plan: "team", owner_key: expect.any(String) });
    expect(await accountOf(made.owner_key)).toMatchObject({ slug: "globex", plan: "team" });
    expect(await accountOf(another.owner_key)).toMatchObject({ slug: "acme" });
    expect(await accountOf(account.key)).toMatchObject({ slug: "acme" });
    expect(taken).toContain("acme");
  });

  test("changes a plan, which wakes what was withheld", async () => {
    const { account, owner, receiver } = await startWithLane();
    await shown(["account", "set-plan", "acme", "free"], account.env);
    await owner.sendHandoff({ to: "assistant", summary: "Withheld" });
    await expect.poll(async () => (await owner.listWakes()).data, PATIENTLY).toMatchObject([{ outcome: "withheld" }]);
    expect(receiver.calls).toEqual([]);

    expect(await shown(["account", "set-plan", "acme", "team"], account.env)).toBe("acme is on the team plan.\n");
    await receiver.call(1);
    expect(receiver.batches()).toEqual([["Withheld"]]);
  });
});

describe.skipIf(onPostgres)("on SQLite", () => {
  test("a backup of a running server restores with the master key", async () => {
    const { account, owner, receiver, secret } = await startWithLane();
    await owner.sendHandoff({ to: "assistant", summary: "Before the backup" });
    await expect.poll(async () => (await owner.listWakes()).data, PATIENTLY).toHaveLength(1);
    const WAKELANE_DATA = temporaryFolder();
    const keyFile = join(account.env.WAKELANE_DATA as string, "master.key");
    const said = await shown(["backup", join(WAKELANE_DATA, "wakelane.db")], account.env);
    expect(said).toContain(`A restore also needs the master key, which is not in it. Keep a copy of ${keyFile}.`);
    await owner.storeNote({ summary: "After the backup" });

    copyFileSync(keyFile, join(WAKELANE_DATA, "master.key"));
    const restored = await serveAccount({ env: { WAKELANE_DATA }, key: account.key });
    expect((await restored.owner.listNotes({ q: "backup" })).data).toMatchObject([{ summary: "Before the backup" }]);
    await restored.owner.sendHandoff({ to: "assistant", summary: "After the restore" });
    const { headers, raw, body } = await receiver.call(2);
    expect(body.summary).toBe("After the restore");
    expect(verifyWake(secret, headers, raw)).toBe(true);
  });
});

test("a backup that cannot be taken says why, and writes nothing", async () => {
  const env = await newStore();
  await shown(["account", "create", "acme"], env);
  const folder = temporaryFolder();
  writeFileSync(join(folder, "earlier.db"), "");
  const cause = onPostgres ? /pg_dump/ : /exists already/;
  expect(await complaint(["backup", join(folder, "earlier.db")], env)).toMatch(cause);
  expect(readdirSync(folder)).toEqual(["earlier.db"]);
});
