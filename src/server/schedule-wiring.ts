import { scheduleIsHeldUp } from "../handoffs/schedules/held-up.js";
import { scheduleTick } from "../handoffs/schedules/ticks.js";
import type { Alert } from "../inbox/alerts.js";
import type { JobKind } from "../jobs/job.js";

export const scheduleAlerts: Alert[] = [scheduleIsHeldUp];
export const scheduleJobKinds: JobKind[] = [scheduleTick];
