import type { Output } from "../contract/operations.js";
import { SetupError } from "../platform/errors.js";

/** Dollars and tokens as people type and read them. The console uses these too. */

export type Budget = Output<"setBudget">;
export type Limits = Partial<Pick<Budget, "usd" | "tokens">>;

const WHOLE = String.raw`\d+|[1-9]\d{0,2}(?:[,_ ]\d{3})+`;
const DOLLARS = new RegExp(String.raw`^(?:us\$|\$|usd)? ?((?:${WHOLE})(?:\.\d{1,2})?) ?(?:\$|usd|dollars?)?$`);
const TOKENS = new RegExp(String.raw`^((?:${WHOLE})(\.\d+)?) ?(k|thousand|m|million|b|billion)? ?(?:tokens?)?$`);
const SCALES: Record<string, number> = { k: 1e3, t: 1e3, m: 1e6, b: 1e9 };

export function dollarsFrom(typed: string): number {
  const [, digits] = DOLLARS.exec(tidy(typed)) ?? [];
  if (digits === undefined) throw unreadable(typed, "dollars", "5, 2.50 or 1200");
  return aboveZero(numberOf(digits));
}

export function tokensFrom(typed: string): number {
  const [, digits, fraction, scale] = TOKENS.exec(tidy(typed)) ?? [];
  if (digits === undefined || (fraction && !scale)) throw unreadable(typed, "tokens", "500k, 1.5M or 2000000");
  return aboveZero(Math.round(numberOf(digits) * (SCALES[scale?.[0] ?? ""] ?? 1)));
}

/** An amount that says by itself which of the two it is. */
export function limitFrom(typed: string): Limits {
  if (/\$|usd|dollar/i.test(typed)) return { usd: dollarsFrom(typed) };
  if (/[a-z]/i.test(typed)) return { tokens: tokensFrom(typed) };
  throw new SetupError(`"${typed}" could be dollars or tokens. Give it after --usd or --tokens.`);
}

function tidy(typed: string): string {
  return typed.trim().toLowerCase().replace(/\s+/g, " ");
}

function numberOf(digits: string): number {
  return Number(digits.replace(/[,_ ]/g, ""));
}

/** It is also what a shell leaves of $10 or $20. */
function aboveZero(amount: number): number {
  if (amount === 0) throw new SetupError("A budget of 0 would allow no run. Give more, or pause the lane.");
  return amount;
}

function unreadable(typed: string, unit: string, examples: string): SetupError {
  const fault = /^\W*\d+[.,]\d+\W*[kmb]?$/i.test(typed)
    ? "is ambiguous: its mark may set off thousands or a fraction"
    : `is no amount of ${unit}`;
  return new SetupError(`"${typed}" ${fault}. Write it like ${examples}.`);
}

export function showDollars(usd: number | null): string | null {
  // A short run costs less than a cent, and is not free.
  const maximumFractionDigits = usd !== null && usd < 0.1 ? 4 : 2;
  return usd?.toLocaleString("en-US", { style: "currency", currency: "USD", maximumFractionDigits }) ?? null;
}

export function showCount(count: number | null): string | null {
  return count?.toLocaleString("en-US") ?? null;
}

export function showTokens(spent: { input_tokens: number | null; output_tokens: number | null }): string | null {
  const parts = Object.entries({ in: spent.input_tokens, out: spent.output_tokens }).filter(([, n]) => n !== null);
  return parts.map(([way, count]) => `${showCount(count)} ${way}`).join(", ") || null;
}

/** From the spending of that lane alone. */
export function budgetIn({ budgets }: Output<"getSpending">, lane: string): Budget {
  return budgets[0] ?? { lane, usd: null, tokens: null, is_spent: false, warning: null };
}

export function showBudget({ lane, usd, tokens, is_spent, warning }: Budget): string {
  const limits = [showDollars(usd), tokens === null ? null : `${showCount(tokens)} tokens`].filter(Boolean);
  if (limits.length === 0) return `${lane} has no budget.`;
  const which = limits.length > 1 ? ", whichever comes first" : "";
  const spent = is_spent ? " Today's is spent, so its runs wait until midnight UTC." : "";
  return `${lane} may spend ${limits.join(" or ")} a day${which}.${spent}${warning ? ` ${warning}` : ""}`;
}
