import type { Parent } from "../command.js";

export function addScheduleCommands(_program: Parent): void {}
