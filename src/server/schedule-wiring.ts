import type { Alert } from "../inbox/alerts.js";
import type { JobKind } from "../jobs/job.js";

export const scheduleAlerts: Alert[] = [];
export const scheduleJobKinds: JobKind[] = [];
