import { hookIsFlooded, hookRefusesCalls } from "../handoffs/hooks/alerts.js";
import { heldCalls } from "../handoffs/hooks/handing-over.js";
import { payloadPruning } from "../handoffs/hooks/payloads.js";
import type { Alert } from "../inbox/alerts.js";
import type { JobKind } from "../jobs/job.js";

export const hookAlerts: Alert[] = [hookRefusesCalls, hookIsFlooded];
export const hookJobKinds: JobKind[] = [heldCalls, payloadPruning];
