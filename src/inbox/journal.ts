import { newId } from "../base/ids.js";
import type { WriteContext } from "../core/context.js";
import type { EventType, LaneEvent } from "../core/events.js";
import { row, sql } from "../store/sql.js";

/** Appends an event to its lane's journal, and runs the reactions to it in the same transaction. */
export async function append<Type extends EventType>(context: WriteContext, event: LaneEvent<Type>): Promise<void> {
  const { db, now } = context;
  // A counter of the lane's own, raised under its lock. A shared sequence would commit out of order on
  // PostgreSQL, and a reader would step over events.
  await db.lock("lane", event.lane.id);
  await db.run(sql`UPDATE lanes SET last_position = last_position + 1 WHERE id = ${event.lane.id}`);
  const { position } = await db.one<{ position: number }>(
    sql`SELECT last_position AS position FROM lanes WHERE id = ${event.lane.id}`,
  );
  await db.run(
    sql`INSERT INTO events ${row({
      lane_id: event.lane.id,
      position,
      id: newId("evt"),
      type: event.type,
      object_id: event.object_id,
      address_id: event.address_id ?? null,
      at: now,
    })}`,
  );
  await announce(context, event);
}

/** Runs the reactions alone, for what concerns other domains but is no part of a lane's history. */
export async function announce<Type extends EventType>(context: WriteContext, event: LaneEvent<Type>): Promise<void> {
  await context.services.reactions[event.type]?.(context, event);
}
