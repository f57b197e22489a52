import type { scheduleOperations } from "../contract/schedules.js";
import type { Handlers } from "./handler.js";

export const scheduleHandlers: Pick<Handlers, keyof typeof scheduleOperations> = {};
