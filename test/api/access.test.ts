import { randomUUID } from "node:crypto";
import { expect } from "vitest";
import { createClient } from "../../src/client/client.js";
import { type Arguments, type OperationName, operationNames, operations } from "../../src/contract/operations.js";
import { CONSOLE_HEADER } from "../../src/contract/sign-in.js";
import { TOOLS } from "../../src/doors/mcp/tools.js";
import { plantHook, plantMailbox } from "../support/everything.js";
import { answering, DESK, message, smtpSession } from "../support/mail.js";
import { mcpHost } from "../support/mcp.js";
import { oauthApp } from "../support/oauth.js";
import { freePort } from "../support/programs.js";
import type { World } from "../support/world.js";
import { startWorld, test } from "../support/world.js";

const YEARLY = { to: "mine", summary: "private", cron: "@yearly", timezone: "UTC" };

/** An account with one of everything, all of it belonging to the lane `mine`. */
async function furnish() {
  const world = await startWorld();
  const { owner, receiver } = world;
  const mine = await world.lane("mine", {});
  const [paused, revoked, spare] = [
    await owner.createKey({ lane: "mine" }),
    await owner.createKey({ lane: "mine" }),
    await owner.createKey({ lane: "mine" }),
  ];
  await owner.updateKey({ id: paused.id, paused: true });
  await owner.revokeKey({ id: revoked.id });

  receiver.respond = answering(() => receiver.status);
  await mine.claimAddress({ local: "desk" });
  await owner.updateAddress({ id: DESK, inbound: "expected" });
  const subscribe = async () => (await mine.createSubscription({ address: DESK, url: receiver.url })).id;
  const subscriptionId = await subscribe();
  const smtp = await smtpSession(world.server.smtpPort as number);
  const attachment = { "Content-Type": "application/pdf", Subject: "private" };
  for (let count = 0; count < 3; count++) await smtp.send(message(attachment));
  const mailIds = (await owner.listDeliveries()).data.map(({ id }) => id) as [string, string, string];
  await owner.releaseDelivery({ id: mailIds[0] });
  const ask = async () => (await mine.requestApproval({ address: DESK, summary: "private" })).id;
  const approvalIds = [await ask(), await ask()] as const;
  await world.settle();
  receiver.calls.length = 0;

  receiver.status = 500;
  const handoff = await owner.sendHandoff({ to: "mine", summary: "private" });
  const batchId: string = (await receiver.call(1)).body.batch_id;
  await world.settle();
  receiver.status = 200;
  const runId = "run_fedcba9876543210";
  await mine.startRun({ id: runId });
  await mine.finishRun({ id: runId, ended: "stopped" });
  const otherOwner = await world.addAccount("other");
  const app = await oauthApp(world);
  const keys = {
    revoked: revoked.key,
    paused: paused.key,
    otherAccount: otherOwner.key,
    otherAccountsLane: (await world.lane("mine-too", undefined, { of: otherOwner })).key,
    otherLane: (await world.lane("theirs")).key,
    grantWithoutAddress: (await app.connect("mine")).access_token as string,
    grant: (await app.connect("mine", [DESK])).access_token as string,
    ownLane: mine.key,
    owner: owner.key,
  };
  return {
    world,
    mailIds,
    approvalIds,
    ask,
    subscriptionId,
    subscribe,
    keys,
    handoff,
    batchId,
    runId,
    fileId: (await mine.uploadFile({ filename: "private", content: Buffer.from("private") })).id,
    planted: await plantHook(world, "owner"),
    mailboxId: await plantMailbox(world, "mine"),
    closed: `127.0.0.1:${await freePort()}`,
    scheduleId: (await owner.createSchedule(YEARLY)).id,
    spareKeyId: spare.id,
    pinId: (await owner.createPin({ text: "private", lane: "mine" })).id,
  };
}

type Things = Awaited<ReturnType<typeof furnish>>;
type Who = keyof Things["keys"];
type Verdict =
  "ok" | "not_found" | "owner_only" | "not_recipient" | "lane_key_required" | "run_over" | "mailbox_refused";
type Verdicts = Record<Exclude<Who, "paused" | "revoked" | "otherAccountsLane">, Verdict>;

/** Anyone may ask, and gets only what is theirs. */
const OPEN: Verdicts = {
  owner: "ok",
  ownLane: "ok",
  otherLane: "ok",
  otherAccount: "ok",
  grant: "ok",
  grantWithoutAddress: "ok",
};
const OF_THE_LANE: Verdicts = { ...OPEN, otherLane: "not_found", otherAccount: "not_found" };
const OF_THE_ADDRESS: Verdicts = { ...OF_THE_LANE, grantWithoutAddress: "not_found" };
const ANY_OWNER: Verdicts = {
  ...OPEN,
  ownLane: "owner_only",
  otherLane: "owner_only",
  grant: "owner_only",
  grantWithoutAddress: "owner_only",
};
const ITS_OWNER: Verdicts = { ...ANY_OWNER, otherAccount: "not_found" };

const OF_ITS_RUNNER: Verdicts = { ...OPEN, owner: "run_over", otherLane: "run_over", otherAccount: "run_over" };

const run = () => ({ id: "run_0123456789abcdef" });
const pastRun = ({ runId }: Things) => ({ id: runId });
const sentByLane = async ({ world, keys }: Things) => ({
  id: (await world.clientFor(keys.ownLane).sendHandoff({ to: "owner", summary: "private" })).id,
});
const lane = () => ({ lane: "mine" });
const none = () => ({});
const desk = () => ({ address: DESK });
const mail = ({ mailIds }: Things) => ({ id: mailIds[0] });
const schedule = ({ scheduleId }: Things) => ({ id: scheduleId });
const hook = ({ planted }: Things) => ({ id: planted.id });
const mailbox = ({ mailboxId }: Things) => ({ id: mailboxId });
const subscription = ({ subscriptionId }: Things) => ({ id: subscriptionId });

/** In an order in which no row takes away what a later one needs. */
const ROWS: { [Name in OperationName]: [Verdicts, (things: Things) => Arguments<Name> | Promise<Arguments<Name>>] } = {
  whoami: [OPEN, none],
  getAccount: [ANY_OWNER, none],
  updateAccount: [ANY_OWNER, none],
  setPassword: [ANY_OWNER, () => ({ password: null })],
  setTelegram: [
    { ...ANY_OWNER, owner: "telegram_refused", otherAccount: "telegram_refused" },
    ({ closed }) => ({ token: "1:token", api_url: `http://${closed}` }),
  ],
  getTelegram: [ANY_OWNER, none],
  deleteTelegram: [ANY_OWNER, none],
  getOverview: [ANY_OWNER, none],
  exportAccount: [ANY_OWNER, none],
  listLaneStates: [ANY_OWNER, none],
  createLane: [ANY_OWNER, () => ({ name: "new" })],
  listLanes: [OPEN, none],
  createKey: [ITS_OWNER, lane],
  listKeys: [ITS_OWNER, lane],
  updateKey: [ITS_OWNER, ({ spareKeyId }) => ({ id: spareKeyId, paused: true })],
  revokeKey: [ITS_OWNER, ({ spareKeyId }) => ({ id: spareKeyId })],

  listWakeKinds: [OPEN, none],
  getWakeTarget: [ITS_OWNER, lane],
  rotateWakeSecret: [ITS_OWNER, lane],
  testWakeTarget: [ITS_OWNER, lane],
  listWakes: [OF_THE_LANE, lane],
  retryWake: [ITS_OWNER, ({ batchId }) => ({ batch_id: batchId })],
  setWakeTarget: [ITS_OWNER, ({ world }) => ({ lane: "mine", url: world.receiver.url })],
  deleteWakeTarget: [ITS_OWNER, lane],
  getUsage: [OPEN, none],

  sendHandoff: [OF_THE_LANE, ({ handoff }) => ({ to: "owner", summary: "private", thread_id: handoff.thread_id })],
  listHandoffs: [OF_THE_LANE, lane],
  getHandoff: [OF_THE_LANE, ({ handoff }) => ({ id: handoff.id })],
  whatHappenedLast: [OPEN, () => ({ mount: true })],
  claimHandoff: [{ ...OF_THE_LANE, owner: "not_recipient" }, ({ handoff }) => ({ id: handoff.id, lease_seconds: 0 })],
  explain: [OF_THE_ADDRESS, mail],
  snoozeHandoff: [OF_THE_LANE, ({ handoff }) => ({ id: handoff.id, until: "1h" })],
  listLater: [OF_THE_LANE, lane],

  closeHandoff: [OF_THE_LANE, ({ handoff }) => ({ id: handoff.id })],
  storeNote: [OF_THE_LANE, ({ handoff }) => ({ summary: "private", thread_id: handoff.thread_id })],
  listNotes: [OPEN, () => ({ q: "private" })],
  getNote: [OF_THE_LANE, ({ handoff }) => ({ id: handoff.id })],
  getThread: [OF_THE_LANE, ({ handoff }) => ({ id: handoff.thread_id })],
  deleteThread: [
    ITS_OWNER,
    async ({ world }) => ({ id: (await world.owner.storeNote({ summary: "private" })).thread_id }),
  ],
  deleteThreads: [{ ...ITS_OWNER, otherAccount: "ok" }, () => ({ before: "2020-01-01" })],
  uploadFile: [OPEN, () => ({ filename: "theirs", content: Buffer.from("theirs") })],
  listFiles: [OF_THE_LANE, lane],
  downloadFile: [OF_THE_LANE, ({ fileId }) => ({ id: fileId })],
  readFileText: [OF_THE_LANE, ({ fileId }) => ({ id: fileId })],
  deleteFile: [
    OF_THE_LANE,
    async ({ world, keys }) => ({ id: (await world.clientFor(keys.ownLane).makeFile({ filename: "x", text: "" })).id }),
  ],
  createPin: [ITS_OWNER, () => ({ text: "private", lane: "mine" })],
  listPins: [OPEN, none],
  deletePin: [ITS_OWNER, ({ pinId }) => ({ id: pinId })],

  createHook: [ITS_OWNER, () => ({ name: "ci", lane: "mine", kind: "github" })],
  listHooks: [ANY_OWNER, none],
  getHook: [ITS_OWNER, hook],
  updateHook: [ITS_OWNER, (things) => ({ ...hook(things), when: null })],
  listHookCalls: [ITS_OWNER, hook],
  replayHookCall: [ITS_OWNER, ({ planted }) => planted],
  dropHeldCalls: [ITS_OWNER, hook],
  deleteHook: [ITS_OWNER, hook],
  createSchedule: [ITS_OWNER, () => YEARLY],
  listSchedules: [ANY_OWNER, none],
  getSchedule: [ITS_OWNER, schedule],
  updateSchedule: [ITS_OWNER, (things) => ({ ...schedule(things), paused: true })],
  runSchedule: [ITS_OWNER, schedule],
  deleteSchedule: [ITS_OWNER, schedule],

  claimAddress: [OF_THE_LANE, () => ({ lane: "mine", local: randomUUID() })],
  listAddresses: [OF_THE_LANE, lane],
  getAddress: [OF_THE_ADDRESS, () => ({ id: DESK })],
  selectAddresses: [OF_THE_ADDRESS, () => ({ addresses: [DESK] })],
  expectMail: [OF_THE_ADDRESS, () => ({ id: DESK, domain: "shop.test" })],
  updateAddress: [ITS_OWNER, () => ({ id: DESK })],
  listDeliveries: [OPEN, none],
  getDelivery: [OF_THE_ADDRESS, mail],
  downloadRaw: [OF_THE_ADDRESS, mail],
  downloadAttachment: [OF_THE_ADDRESS, (things) => ({ ...mail(things), n: 0 })],
  readAttachmentText: [OF_THE_ADDRESS, (things) => ({ ...mail(things), n: 0 })],
  makeFile: [OF_THE_ADDRESS, ({ mailIds }) => ({ delivery_id: mailIds[0], n: 0 })],
  // The mail has none.
  downloadHtml: [{ ...ITS_OWNER, owner: "not_found" }, mail],
  claimDelivery: [{ ...OF_THE_ADDRESS, owner: "not_recipient" }, (things) => ({ ...mail(things), lease_seconds: 0 })],
  labelDelivery: [OF_THE_ADDRESS, (things) => ({ ...mail(things), add: ["private"] })],
  snoozeDelivery: [OF_THE_ADDRESS, (things) => ({ ...mail(things), until: "1h" })],
  callOff: [
    OF_THE_ADDRESS,
    async (things) => ({ id: (await things.world.owner.snoozeDelivery({ ...mail(things), until: "1h" })).id }),
  ],
  closeDelivery: [OF_THE_ADDRESS, mail],
  reopenDelivery: [ITS_OWNER, mail],
  releaseDelivery: [ITS_OWNER, ({ mailIds }) => ({ id: mailIds[1] })],
  rejectDelivery: [ITS_OWNER, ({ mailIds }) => ({ id: mailIds[2] })],
  // The owner sends as the lane `owner`, which has no such address.
  sendMessage: [
    { ...OF_THE_ADDRESS, owner: "not_found" },
    () => ({ from: DESK, to: DESK, subject: "private", text: "" }),
  ],
  listSendAttempts: [OF_THE_ADDRESS, mail],
  listSuppressions: [ANY_OWNER, none],
  clearSuppression: [{ ...ITS_OWNER, owner: "not_found" }, () => ({ address: "never@suppressed.test" })],
  requestApproval: [OF_THE_ADDRESS, () => ({ address: DESK, summary: "private" })],
  listApprovals: [OPEN, none],
  getApproval: [OF_THE_ADDRESS, ({ approvalIds }) => ({ id: approvalIds[0] })],
  approve: [ITS_OWNER, ({ approvalIds }) => ({ id: approvalIds[0] })],
  reject: [ITS_OWNER, ({ approvalIds }) => ({ id: approvalIds[1] })],
  // The owner rejects, and withdraws only what it asked itself.
  withdrawApproval: [{ ...OF_THE_ADDRESS, owner: "not_found" }, async ({ ask }) => ({ id: await ask() })],
  deleteDelivery: [ITS_OWNER, mail],
  deleteDeliveries: [ITS_OWNER, desk],

  createSubscription: [OF_THE_LANE, ({ world }) => ({ address: DESK, url: `${world.receiver.url}/another` })],
  listSubscriptions: [OF_THE_LANE, desk],
  getSubscription: [OF_THE_LANE, subscription],
  resumeSubscription: [OF_THE_LANE, subscription],
  rotateSubscriptionSecret: [OF_THE_LANE, subscription],
  listSubscriptionAttempts: [OF_THE_LANE, subscription],
  deleteSubscription: [OF_THE_LANE, async (things) => ({ id: await things.subscribe() })],
  startRun: [{ ...OPEN, owner: "lane_key_required", otherAccount: "lane_key_required" }, run],
  renewRun: [OF_ITS_RUNNER, run],
  finishRun: [OF_ITS_RUNNER, run],
  addRunOutput: [OF_ITS_RUNNER, (things) => ({ ...pastRun(things), offset: 0, text: "private" })],
  listRuns: [OF_THE_LANE, lane],
  getRun: [OF_THE_LANE, pastRun],
  getSpending: [OF_THE_LANE, lane],
  setBudget: [ITS_OWNER, lane],
  cancelHandoff: [OF_THE_LANE, sentByLane],
  reassignHandoff: [OF_THE_LANE, async (things) => ({ ...(await sentByLane(things)), to: "mine" })],
  reopenHandoff: [ITS_OWNER, ({ handoff }) => ({ id: handoff.id })],
  pauseLane: [ITS_OWNER, lane],
  resumeLane: [ITS_OWNER, lane],
  retryWork: [ITS_OWNER, lane],
  listCallbacks: [ITS_OWNER, lane],
  readStream: [OF_THE_ADDRESS, desk],
  findMailboxServers: [ANY_OWNER, () => ({ address: "ann@gmail.com" })],
  // Nothing listens at these, so that is as far as an owner gets.
  startMailboxSignIn: [
    { ...ANY_OWNER, owner: "mailbox_refused", otherAccount: "mailbox_refused" },
    ({ closed }) => ({ address: "ann@shop.test", client_id: "id", authority: `http://${closed}` }),
  ],
  connectMailbox: [
    { ...ITS_OWNER, owner: "mailbox_refused" },
    ({ closed }) => ({
      address: "ann@shop.test",
      lane: "mine",
      password: "x",
      imap: `imap://${closed}`,
      smtp: `smtp://${closed}`,
    }),
  ],
  listMailboxes: [ANY_OWNER, none],
  getMailbox: [ITS_OWNER, mailbox],
  updateMailbox: [ITS_OWNER, (things) => ({ ...mailbox(things), trusted_authserv: null })],
  disconnectMailbox: [ITS_OWNER, mailbox],
  giveUpAddress: [
    ITS_OWNER,
    async ({ world }) => ({ id: (await world.owner.claimAddress({ lane: "mine", local: randomUUID() })).id }),
  ],
  takeWork: [
    { ...OPEN, owner: "lane_key_required", otherAccount: "lane_key_required" },
    () => ({ claim_id: "wrk_0123456789abcdef" }),
  ],
  renewWork: [OPEN, () => ({ claim_id: "wrk_0123456789abcdef" })],
  finishWork: [OPEN, () => ({ claim_id: "wrk_0123456789abcdef", ended: "stopped" })],
};

test("every operation has a row", () => {
  expect(Object.keys(ROWS).sort()).toEqual(operationNames.toSorted());
});

type Call = (input: object) => Promise<unknown>;

interface Door {
  /** Undefined if this door does not lead to the operation. */
  open(world: World, key: string, name: OperationName): Call | undefined;
  /** Who is turned away before any operation. */
  refuses: Partial<Record<Who, string>>;
}

const NO_TOKENS = { grant: "unauthorized", grantWithoutAddress: "unauthorized" };

const DOORS: Record<string, Door> = {
  "/v1": { open: (world, key, name) => world.clientFor(key)[name] as Call, refuses: NO_TOKENS },
  "/api/v1": {
    open: (world, key, name) => createClient({ url: `${world.server.url}/api`, key })[name] as Call,
    refuses: NO_TOKENS,
  },
  "the console's cookie": {
    open: (world, key, name) => async (input) => {
      const signedIn = await world.http("POST", "/v1/sign-in", {
        key: "",
        body: { key },
        headers: { [CONSOLE_HEADER]: "1" },
      });
      if (signedIn.status !== 200) throw signedIn.json.error;
      const cookie = signedIn.headers.get("set-cookie")?.split(";")[0] ?? "";
      const withCookie: typeof fetch = (url, init) => fetch(url, { ...init, headers: { ...init?.headers, cookie } });
      return (createClient({ url: world.server.url, key: null, fetch: withCookie })[name] as Call)(input);
    },
    refuses: { ...NO_TOKENS, ownLane: "owner_only", otherLane: "owner_only" },
  },
  "/mcp": {
    open(world, key, name) {
      const tool = Object.keys(TOOLS).find((tool) => TOOLS[tool]?.operation === name);
      if (!tool) return undefined;
      return async (input) => {
        const { untrusted, ...answer } = await mcpHost(world, key).tool(tool, { ...input });
        // This tool also names what it read.
        if (tool === "read_attachment") delete answer.filename;
        return answer;
      };
    },
    refuses: { owner: "lane_key_required", otherAccount: "lane_key_required" },
  },
};

test.for(Object.entries(DOORS))(
  "through %s, each kind of caller gets from each operation what is theirs, and nothing else",
  async ([, door]) => {
    const things = await furnish();

    for (const [name, [verdicts, input]] of Object.entries(ROWS) as [OperationName, (typeof ROWS)[OperationName]][]) {
      const otherAccountsLane = door.refuses.otherLane ?? verdicts.otherLane;
      const expected = {
        revoked: "unauthorized",
        paused: "key_paused",
        otherAccountsLane,
        ...verdicts,
        ...door.refuses,
      };
      for (const [who, key] of Object.entries(things.keys) as [Who, string][]) {
        const call = door.open(things.world, key, name);
        if (!call) continue;
        const { verdict, answer } = await call(await input(things)).then(
          (answer) => ({ verdict: "ok", answer }),
          ({ code, message }) => ({ verdict: code, answer: message }),
        );

        expect(verdict, `${name} as ${who}: ${JSON.stringify(answer)}`).toBe(expected[who]);
        if (verdict === "ok" && !(answer instanceof Blob))
          expect(operations[name].output.parse(answer), name).toEqual(answer);
        const shown = answer instanceof Blob ? await answer.text() : JSON.stringify(answer);
        if (!["owner", "ownLane", "grant", "grantWithoutAddress"].includes(who))
          expect(shown, `${name} as ${who}`).not.toContain("private");
        if (who === "grantWithoutAddress" && verdict === "ok") expect(shown, name).not.toMatch(/dlv_|apr_/);
      }
    }
  },
);
