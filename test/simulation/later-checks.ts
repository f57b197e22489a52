import { expect } from "vitest";
import type { Delivery } from "../../src/client/index.js";
import { sql } from "../../src/platform/store/sql.js";
import { isoTime } from "../../src/platform/time.js";
import { everything } from "../support/lists.js";
import type { Seen } from "./look.js";
import type { Plan, Scene } from "./scene.js";

/** Later work is nowhere before its time and arrives at it. A plan is forgotten once its end has been checked. */
export async function checkLaterWork(scene: Scene, seen: Seen) {
  const { owner, plans } = scene;
  const inInboxes = await checkInboxes(scene, seen);
  const listed = await everything((cursor) => owner.listLater({ cursor, limit: 5 }));
  for (const [id, plan] of plans) {
    // Until its mail has left, a follow-up may be moved, but only to a later time.
    const entry = listed.find((each) => each.id === id);
    if (entry && plan.kind === "follow_up" && !plan.hasLeft) plan.at = Math.max(plan.at, Date.parse(entry.at));
    if (plan.kind === "snooze" && (await hasOutlivedItsStall(scene, id))) plan.isOff = true;
    const isDue = plan.at <= seen.now;
    if (plan.mail) await checkMail(scene, plan, plan.mail, isDue);
    else {
      const about = `the ${plan.kind} ${id}, set for ${isoTime(plan.at)},`;
      const arrives = isDue && !plan.isOff;
      expect(inInboxes.includes(id), `whether ${about} is in an inbox`).toBe(arrives);
      const wakes = scene.wakes.slice(plan.wakesBefore).filter(({ ids }) => ids.includes(id));
      if (arrives) scene.duties.set(id, { from: plan.wakesBefore, cause: "its time came" });
      else expect(wakes, `wakes for ${about} ahead of that`).toEqual([]);
    }
    if (isDue || plan.isOff) plans.delete(id);
  }

  expect(listed.map(({ id, kind, lane, at }) => `${id} ${kind} ${lane} ${at}`).sort(), "the later work").toEqual(
    [...plans].map(([id, { kind, lane, at }]) => `${id} ${kind} ${lane} ${isoTime(at)}`).sort(),
  );
  expect(seen.putOff.map(({ id, deadline }) => `${id} ${deadline}`).sort(), "the items that are put off").toEqual(
    [...plans].flatMap(([id, { mail, at }]) => (mail ? [] : [`${id} ${at}`])).sort(),
  );
}

/** The notice of a stall closes by itself once the work goes on, also while it is snoozed. */
async function hasOutlivedItsStall({ owner }: Scene, id: string) {
  if (!id.startsWith("note_")) return false;
  const { from, summary, status } = await owner.getNote({ id });
  const work = from === "wakelane" ? /has stalled: (note_\w+)$/.exec(summary)?.[1] : undefined;
  return work !== undefined && status === "closed" && !(await owner.getHandoff({ id: work })).stalled;
}

/** Each lane's counts agree with its lists. The owner looks, so nothing counts as read. Resolves to all that is listed. */
async function checkInboxes({ owner, lanes }: Scene, { open }: Seen) {
  const all = (await everything((cursor) => owner.listHandoffs({ cursor }))).map(({ id }) => id);
  const states = (await owner.listLaneStates()).data;
  for (const { name: lane, address } of lanes) {
    const handoffs = await everything((cursor) => owner.listHandoffs({ lane, cursor }));
    const mail = await everything((cursor) => owner.listDeliveries({ address, open: true, cursor }));
    expect(
      states.find(({ name }) => name === lane),
      `the counts of ${lane}`,
    ).toMatchObject({ open_handoffs: handoffs.length, open_mail: mail.length });
    const ids = [...handoffs, ...mail].map(({ id }) => id);
    const items = open.filter((item) => item.lane === lane && item.kind !== "decision" && item.put_off === null);
    expect(ids.sort(), `the inbox of ${lane}`).toEqual(items.map(({ id }) => id).sort());
    all.push(...ids);
  }
  return all;
}

async function checkMail({ owner, relay, world }: Scene, plan: Plan, mail: Required<Plan>["mail"], isDue: boolean) {
  const { status } = (await owner.getDelivery({ id: mail.id })) as Delivery;
  const about = `${mail.id}, which is ${status}, with its ${plan.kind} set for ${isoTime(plan.at)}`;
  const isLost = status === "rejected" || status === "failed" || status === "bounced";
  if (plan.kind === "mail") {
    const copies = relay.mails.filter(({ header }) => header("Subject") === mail.subject).length;
    if (!isDue || plan.isOff) expect(copies, `copies sent of ${about}`).toBe(0);
    else if (status === "sent") expect(copies, `copies sent of ${about}`).toBe(1);
    else expect(status, about).not.toBe("scheduled");
  } else {
    const chasers = await world.server.services.store.reader.all(
      sql`SELECT 1 FROM notes WHERE summary = ${`No person has answered a mail from ${plan.lane}: ${mail.id}`}`,
    );
    // One jump of the clock can bring both the follow-up and the end of its mail, in either order.
    const allowed = !isDue || plan.isOff ? [0] : isLost ? [0, 1] : [1];
    expect(allowed, `follow-ups of ${about}`).toContain(chasers.length);
  }
  plan.hasLeft = status === "sent";
  if (isLost) plan.isOff = true;
}
