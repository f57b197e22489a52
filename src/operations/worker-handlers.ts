import type { workerOperations } from "../contract/workers.js";
import type { Handlers } from "./handler.js";

export const workerHandlers: Pick<Handlers, keyof typeof workerOperations> = {};
