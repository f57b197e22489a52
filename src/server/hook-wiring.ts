import type { Alert } from "../inbox/alerts.js";
import type { JobKind } from "../jobs/job.js";

export const hookAlerts: Alert[] = [];
export const hookJobKinds: JobKind[] = [];
