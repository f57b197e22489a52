import type { hookOperations } from "../contract/hooks.js";
import type { Handlers } from "./handler.js";

export const hookHandlers: Pick<Handlers, keyof typeof hookOperations> = {};
