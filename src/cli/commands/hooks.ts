import type { Parent } from "../command.js";

export function addHookCommands(_program: Parent): void {}
