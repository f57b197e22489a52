import type { workerOperations } from "../contract/workers.js";
import { renewWork } from "../waking/workers/holding.js";
import type { Handlers } from "./handler.js";
import { finishWork, takeWork } from "./working.js";

export const workerHandlers: Pick<Handlers, keyof typeof workerOperations> = {
  takeWork: { run: takeWork },
  renewWork: { run: renewWork },
  finishWork: { write: finishWork, noteBody: ({ result }) => result },
};
