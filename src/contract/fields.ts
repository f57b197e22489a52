import { z } from "zod";
import { fitsIn, LINE_BREAK, storable } from "../platform/text.js";

const LARGEST_BODY_BYTES = 256 * 1024;
export const LONGEST_SUMMARY = 280;
export const LONGEST_COMMENT = 10_000;

/** Every string that a caller supplies starts from this. */
export const text = z.string().overwrite(storable);

export function textUpTo(characters: number): z.ZodString {
  return text
    .trim()
    .min(1, "must not be empty")
    .refine((value) => fitsIn(value, characters), `must be at most ${characters} characters`)
    .meta({ maxLength: characters });
}

export function lineUpTo(characters: number): z.ZodString {
  return textUpTo(characters).refine((value) => !LINE_BREAK.test(value), "must be one line");
}

export function wholeNumber(min: number, max: number): z.ZodInt {
  const rule = `must be a whole number from ${min} to ${max}`;
  return z.int(rule).min(min, rule).max(max, rule);
}

/** One of a few words, in any letter case. */
export function choice<const T extends string>(...words: T[]): z.ZodType<T, T> {
  const normalize = (word: T): unknown => (typeof word === "string" ? word.trim().toLowerCase() : word);
  return z.preprocess(normalize, z.enum(words, `must be ${words.join(", ").replace(/, (?!.*,)/, " or ")}`));
}

/** For a field that may be left out. Many programs write null for that. */
export function optional<T extends z.ZodType>(field: T): z.ZodOptional<z.ZodNullable<T>> {
  return field.nullish();
}

export const id = textUpTo(100).toLowerCase();

export const about = optional(id).describe(
  "The id of your own open handoff or mail that this is for. That work then waits for exactly this answer.",
);

export const laneName = text
  .trim()
  .toLowerCase()
  .regex(
    /^[a-z0-9][a-z0-9._-]{0,63}$/,
    "must be 1 to 64 of a-z, 0-9, '.', '_' and '-', starting with a letter or digit",
  );

export const summary = lineUpTo(LONGEST_SUMMARY);

export const body = text
  .refine(
    (value) => Buffer.byteLength(value) <= LARGEST_BODY_BYTES,
    `must be at most 256 KiB (${LARGEST_BODY_BYTES} bytes)`,
  )
  .describe("Up to 256 KiB.");

export const url = textUpTo(2048).refine(
  (value) => URL.canParse(value),
  "must be a full URL such as https://example.com/wake",
);

export const mediaType = text
  .trim()
  .toLowerCase()
  .regex(/^(?!multipart\/)[\w.+-]{1,100}\/[\w.+-]{1,100}$/, "must be a media type such as application/pdf");

export const searchQuery = textUpTo(500).describe("Words that must all occur. Nothing in it is syntax.");

export const timestamp = z.iso.datetime();

export const nothing = z.strictObject({});

export const deleted = z.object({ deleted: z.literal(true) });

export const paging = {
  limit: wholeNumber(1, 200).default(50),
  cursor: text.regex(/^\d{1,15}$/, "must be the next_cursor of an earlier page").optional(),
};

export function pageOf<T extends z.ZodType>(
  entry: T,
): z.ZodObject<{ data: z.ZodArray<T>; next_cursor: z.ZodNullable<z.ZodString> }> {
  return z.object({ data: z.array(entry), next_cursor: z.string().nullable() });
}

export function listUpTo<T extends z.ZodType>(count: number, entry: T): z.ZodArray<T> {
  return z.array(entry).max(count, `must have at most ${count} entries`);
}

export function seconds(max: number): z.ZodNumber {
  const rule = `must be from 0 to ${max} seconds`;
  return z.number(rule).min(0, rule).max(max, rule);
}

export const instant = z.union(
  [z.iso.date(), z.iso.datetime({ offset: true })],
  "must be a date such as 2026-10-16, or a time such as 2026-10-16T08:00:00Z",
);

/** What has become of a handoff or a mail. Each time is the first, except that of the claim, which is the latest. */
export const timeline = z
  .object({
    landed_at: timestamp.describe("For a later handoff that is yet to come, when it will land."),
    woken_at: timestamp.nullable(),
    read_at: timestamp.nullable(),
    claimed_at: timestamp.nullable(),
    snoozed_until: timestamp.optional().describe("While it is snoozed."),
    closed_at: timestamp.nullable(),
  })
  .meta({ id: "Timeline" });

export type Timeline = z.output<typeof timeline>;

/** One call, in any log of attempts. */
export const attempt = z.object({
  attempt: z.int(),
  outcome: z.enum(["delivered", "failed", "skipped", "withheld"]),
  http_status: z.int().nullable(),
  error: z.string().nullable().describe("Why it was not delivered, in plain words."),
  duration_ms: z.int().nullable(),
  at: timestamp,
  next_attempt_at: timestamp.nullable(),
});

export type AttemptView = z.output<typeof attempt>;

export const ifOpenWith = optional(laneName).describe("Act only if it is still open, and with this lane.");

export const signingId = z
  .string()
  .nullable()
  .describe("Another whenever its secret is set or rotated. It tells nothing of the secret.");
