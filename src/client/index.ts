export type { Account, Key, Lane } from "../api/accounts.js";
export type { Note, NoteSummary, Pin } from "../api/handoffs.js";
export type { Arguments, OperationName, Output } from "../api/operations.js";
export type { WakeAttempt, WakeBody, WakeHandoff, WakeTarget } from "../api/wake.js";
export { type Client, createClient, paginate } from "./client.js";
export { type CallOptions, type ClientOptions, DEFAULT_URL, WakelaneError } from "./transport.js";
export { type CallHeaders, type VerifyOptions, verifyStandardWebhook, verifyWake } from "./verify.js";
