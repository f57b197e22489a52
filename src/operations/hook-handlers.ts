import type { hookOperations } from "../contract/hooks.js";
import { listHookCalls } from "../handoffs/hooks/call-log.js";
import { dropHeldCalls, replayHookCall } from "../handoffs/hooks/handing-over.js";
import { createHook, deleteHook, getHook, listHooks, updateHook } from "../handoffs/hooks/managing.js";
import type { Handlers } from "./handler.js";

export const hookHandlers: Pick<Handlers, keyof typeof hookOperations> = {
  createHook: { write: createHook },
  listHooks: { run: listHooks },
  getHook: { run: getHook },
  updateHook: { write: updateHook },
  deleteHook: { write: deleteHook },
  listHookCalls: { run: listHookCalls },
  replayHookCall: { write: replayHookCall },
  dropHeldCalls: { write: dropHeldCalls },
};
