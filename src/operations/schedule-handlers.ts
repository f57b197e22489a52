import type { scheduleOperations } from "../contract/schedules.js";
import {
  createSchedule,
  deleteSchedule,
  getSchedule,
  listSchedules,
  runSchedule,
  updateSchedule,
} from "../handoffs/schedules/schedules.js";
import type { Handlers } from "./handler.js";

export const scheduleHandlers: Pick<Handlers, keyof typeof scheduleOperations> = {
  createSchedule: { write: createSchedule },
  listSchedules: { run: listSchedules },
  getSchedule: { run: getSchedule },
  updateSchedule: { write: updateSchedule },
  runSchedule: { write: runSchedule },
  deleteSchedule: { write: deleteSchedule },
};
