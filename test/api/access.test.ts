import { randomUUID } from "node:crypto";
import { expect } from "vitest";
import { type Arguments, type OperationName, operationNames, operations } from "../../src/api/operations.js";
import { answering, DESK, message, smtpSession } from "../support/mail.js";
import { startWorld, test } from "../support/world.js";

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
  const subscriptionId = (await mine.createSubscription({ address: DESK, url: receiver.url })).id;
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
  const keys = {
    revoked: revoked.key,
    paused: paused.key,
    otherAccount: (await world.addAccount("other")).key,
    otherLane: (await world.lane("theirs")).key,
    ownLane: mine.key,
    owner: owner.key,
  };
  return {
    world,
    mailIds,
    approvalIds,
    subscriptionId,
    keys,
    handoff,
    batchId,
    spareKeyId: spare.id,
    pinId: (await owner.createPin({ text: "private", lane: "mine" })).id,
  };
}

type Things = Awaited<ReturnType<typeof furnish>>;
type Who = keyof Things["keys"];
type Verdict = "ok" | "not_found" | "owner_only";
type Verdicts = Record<Exclude<Who, "paused" | "revoked">, Verdict>;

/** Anyone may ask, and gets only what is theirs. */
const OPEN: Verdicts = { owner: "ok", ownLane: "ok", otherLane: "ok", otherAccount: "ok" };
const OF_THE_LANE: Verdicts = { ...OPEN, otherLane: "not_found", otherAccount: "not_found" };
const ANY_OWNER: Verdicts = { ...OPEN, ownLane: "owner_only", otherLane: "owner_only" };
const ITS_OWNER: Verdicts = { ...ANY_OWNER, otherAccount: "not_found" };

const lane = () => ({ lane: "mine" });
const none = () => ({});
const desk = () => ({ address: DESK });
const mail = ({ mailIds }: Things) => ({ id: mailIds[0] });
const subscription = ({ subscriptionId }: Things) => ({ id: subscriptionId });

/** In an order in which no row takes away what a later one needs. */
const ROWS: { [Name in OperationName]: [Verdicts, (things: Things) => Arguments<Name>] } = {
  whoami: [OPEN, none],
  getAccount: [ANY_OWNER, none],
  updateAccount: [ANY_OWNER, none],
  setPassword: [ANY_OWNER, () => ({ password: null })],
  getOverview: [ANY_OWNER, none],
  listLaneStates: [ANY_OWNER, none],
  createLane: [ANY_OWNER, () => ({ name: "new" })],
  listLanes: [OPEN, none],
  createKey: [ITS_OWNER, lane],
  listKeys: [ITS_OWNER, lane],
  updateKey: [ITS_OWNER, ({ spareKeyId }) => ({ id: spareKeyId, paused: true })],
  revokeKey: [ITS_OWNER, ({ spareKeyId }) => ({ id: spareKeyId })],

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
  closeHandoff: [OF_THE_LANE, ({ handoff }) => ({ id: handoff.id })],
  storeNote: [OF_THE_LANE, ({ handoff }) => ({ summary: "private", thread_id: handoff.thread_id })],
  listNotes: [OPEN, () => ({ q: "private" })],
  getNote: [OF_THE_LANE, ({ handoff }) => ({ id: handoff.id })],
  getThread: [OF_THE_LANE, ({ handoff }) => ({ id: handoff.thread_id })],
  createPin: [ITS_OWNER, () => ({ text: "private", lane: "mine" })],
  listPins: [OPEN, none],
  deletePin: [ITS_OWNER, ({ pinId }) => ({ id: pinId })],

  claimAddress: [OF_THE_LANE, () => ({ lane: "mine", local: randomUUID() })],
  listAddresses: [OF_THE_LANE, lane],
  getAddress: [OF_THE_LANE, () => ({ id: DESK })],
  updateAddress: [ITS_OWNER, () => ({ id: DESK })],
  listDeliveries: [OPEN, none],
  getDelivery: [OF_THE_LANE, mail],
  downloadRaw: [OF_THE_LANE, mail],
  downloadAttachment: [OF_THE_LANE, (things) => ({ ...mail(things), n: 0 })],
  // The mail has none.
  downloadHtml: [{ ...ITS_OWNER, owner: "not_found" }, mail],
  closeDelivery: [OF_THE_LANE, mail],
  releaseDelivery: [ITS_OWNER, ({ mailIds }) => ({ id: mailIds[1] })],
  rejectDelivery: [ITS_OWNER, ({ mailIds }) => ({ id: mailIds[2] })],
  // The owner sends as the lane `owner`, which has no such address.
  sendMessage: [{ ...OF_THE_LANE, owner: "not_found" }, () => ({ from: DESK, to: DESK, subject: "private", text: "" })],
  listSendAttempts: [OF_THE_LANE, mail],
  listSuppressions: [ANY_OWNER, none],
  clearSuppression: [{ ...ITS_OWNER, owner: "not_found" }, () => ({ address: "never@suppressed.test" })],
  requestApproval: [OF_THE_LANE, () => ({ address: DESK, summary: "private" })],
  listApprovals: [OPEN, none],
  getApproval: [OF_THE_LANE, ({ approvalIds }) => ({ id: approvalIds[0] })],
  approve: [ITS_OWNER, ({ approvalIds }) => ({ id: approvalIds[0] })],
  reject: [ITS_OWNER, ({ approvalIds }) => ({ id: approvalIds[1] })],
  deleteDelivery: [ITS_OWNER, mail],
  deleteDeliveries: [ITS_OWNER, desk],

  createSubscription: [OF_THE_LANE, ({ world }) => ({ address: DESK, url: `${world.receiver.url}/another` })],
  listSubscriptions: [OF_THE_LANE, desk],
  getSubscription: [OF_THE_LANE, subscription],
  resumeSubscription: [OF_THE_LANE, subscription],
  rotateSubscriptionSecret: [OF_THE_LANE, subscription],
  listSubscriptionAttempts: [OF_THE_LANE, subscription],
  // Its own lane has deleted it by the time that the owner asks.
  deleteSubscription: [{ ...OF_THE_LANE, owner: "not_found" }, subscription],
  readStream: [OF_THE_LANE, desk],
};

test("every operation has a row", () => {
  expect(Object.keys(ROWS).sort()).toEqual(operationNames.toSorted());
});

test("each kind of caller gets from each operation what is theirs, in the documented shape, and nothing else", async () => {
  const things = await furnish();
  for (const [name, [verdicts, input]] of Object.entries(ROWS) as [OperationName, (typeof ROWS)[OperationName]][]) {
    const expected = { revoked: "unauthorized", paused: "key_paused", ...verdicts };
    for (const [who, key] of Object.entries(things.keys) as [Who, string][]) {
      const call = things.world.clientFor(key)[name] as (input: object) => Promise<unknown>;
      const { verdict, answer } = await call(input(things)).then(
        (answer) => ({ verdict: "ok", answer }),
        ({ code, message }) => ({ verdict: code, answer: message }),
      );
      expect(verdict, `${name} as ${who}: ${JSON.stringify(answer)}`).toBe(expected[who]);
      if (verdict === "ok" && !(answer instanceof Blob))
        expect(operations[name].output.parse(answer), name).toEqual(answer);
      if (who !== "owner" && who !== "ownLane")
        expect(JSON.stringify(answer), `${name} as ${who}`).not.toContain("private");
    }
  }
});
