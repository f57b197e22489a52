import type { OperationName } from "../../contract/operations.js";
import type { Fields } from "./parts.js";

/** An operation, as a model is offered it. Its arguments, its rules and its answer are the operation's own. */
export interface Tool {
  operation: OperationName;
  description: string;
  /**
   * reads: changes nothing. repeats: a second call changes no more than the first.
   * adds: each call adds something. ends: cannot be undone.
   */
  effect: "reads" | "repeats" | "adds" | "ends";
  /** It reaches people outside this server. */
  openWorld?: true;
  /** The fields of its answer that another lane or a sender of mail may have written. */
  untrusted?: string;
  /**
   * How a long answer is made to fit. parts: it takes `part`. pages: it is a list with a cursor, whose long entries
   * are cut. whole pages: the same, but such an entry goes on in the next page. Otherwise its long fields are cut.
   */
  bounded?: "parts" | "pages" | "whole pages";
  /** The tool that has what was cut. */
  restIn?: string;
  /** The field that lists work. Being shown there counts as read. */
  lists?: { field: string; isInbox?: (input: Fields) => boolean };
  /** Its operation closes what it reads. That is put off until this says that a part has shown enough. */
  closes?: (part: Fields, unfinished: string[]) => boolean;
  /** For a list that cannot be asked for a second time, so that the first page always fits. */
  largestLimit?: number;
  defaults?: Fields;
  /** It takes a mail or a file, and may answer with an image. See `attachments.ts`. */
  showsFiles?: true;
}

const OF_NOTES = "summary, body and filenames";
const OF_MAIL = "subject, preview, text, reply_text, links, and all names, addresses, filenames and reasons";

export const TOOLS: Record<string, Tool> = {
  what_happened_last: {
    operation: "whatHappenedLast",
    description:
      "Start here, with mount: true. Gives your owner's pinned rules, your open handoffs, mail and decisions, and your latest notes. If it has next_part, read on before you act. omitted counts what is in no part: pins, notes and list_mail have that, and further decisions follow once you have read these.",
    effect: "reads",
    untrusted: "the summaries in open_handoffs, and all filenames",
    bounded: "parts",
    lists: { field: "open_handoffs", isInbox: () => true },
  },
  pins: {
    operation: "listPins",
    description: "All of your owner's rules, if what_happened_last omitted some. Read on until next_cursor is null.",
    effect: "reads",
    bounded: "whole pages",
  },
  store_note: {
    operation: "storeNote",
    description:
      'Keep a note for later. With "to", hand work to that lane and wake it; "owner" is the person. With deliver_at it comes later, so your own lane in "to" makes a reminder; to put off work that you have, snooze that instead. files attaches files (store_file) or passes on mail, by id. To answer a handoff, use close_handoff.',
    effect: "adds",
    restIn: "read_note",
  },
  store_file: {
    operation: "makeFile",
    description:
      "Make a file to list in files: from filename and text, or from one attachment of a mail, with delivery_id and n.",
    effect: "repeats",
    untrusted: "an attachment's filename",
  },
  notes: {
    operation: "listNotes",
    description: "List or search the notes and handoffs of your threads, newest first, without their bodies.",
    effect: "reads",
    untrusted: "summary and filenames",
    bounded: "pages",
  },
  read_thread: {
    operation: "getThread",
    description: "Read a thread by its thread_id, oldest first. Long bodies are cut; read_note has the rest.",
    effect: "reads",
    untrusted: OF_NOTES,
    bounded: "pages",
    restIn: "read_note",
    lists: { field: "data" },
  },
  read_note: {
    operation: "getNote",
    description: "Read one note in full.",
    effect: "reads",
    untrusted: OF_NOTES,
    bounded: "parts",
  },
  read_handoff: {
    operation: "getHandoff",
    description: "Read one handoff in full.",
    effect: "reads",
    untrusted: OF_NOTES,
    bounded: "parts",
  },
  claim_handoff: {
    operation: "claimHandoff",
    description:
      "Take a handoff before you work on it, so that no other run of yours does. Renew with claim_id if you need longer than the lease.",
    effect: "adds",
  },
  close_handoff: {
    operation: "closeHandoff",
    description:
      "Finish a handoff, for good. result is your answer, and wakes its sender; files go with it. If you could not do it, set outcome to failed. Leave result out if the handoff has is_result.",
    effect: "ends",
    untrusted: OF_NOTES,
    restIn: "read_handoff",
  },
  cancel_handoff: {
    operation: "cancelHandoff",
    description: "Call off a handoff that you sent and no longer need.",
    effect: "ends",
    untrusted: OF_NOTES,
    restIn: "read_handoff",
  },
  reassign_handoff: {
    operation: "reassignHandoff",
    description: "Move a handoff that you sent to another lane, as when it has stalled. Its result still comes to you.",
    effect: "repeats",
    untrusted: OF_NOTES,
    restIn: "read_handoff",
  },
  snooze_handoff: {
    operation: "snoozeHandoff",
    description:
      "Put off a handoff that cannot be done yet. It leaves your inbox, your claim ends, and it wakes you again then.",
    effect: "adds",
  },
  list_later: {
    operation: "listLater",
    description: "List your later handoffs, later mail, follow-ups and snoozed work, soonest first.",
    effect: "reads",
    untrusted: "summary",
    bounded: "pages",
  },
  call_off: {
    operation: "callOff",
    description: "Call off what list_later shows, by its id. Snoozed work comes back now.",
    effect: "ends",
    untrusted: "summary",
  },
  lanes: {
    operation: "listLanes",
    description: "List the lanes that you can hand work to.",
    effect: "reads",
    bounded: "pages",
  },
  usage_summary: {
    operation: "getUsage",
    description: "This month's wakes against the account's allowance.",
    effect: "reads",
  },
  health: { operation: "whoami", description: "Check the connection, and see which lane you act as.", effect: "reads" },
  claim_address: {
    operation: "claimAddress",
    description: "Get a new mail address for your lane, and select it. local is the part before the @.",
    effect: "adds",
    restIn: "read_address",
  },
  list_addresses: {
    operation: "listAddresses",
    description: "List your mail addresses, with their policies and whether each is selected.",
    effect: "reads",
    bounded: "pages",
    restIn: "read_address",
  },
  read_address: {
    operation: "getAddress",
    description: "Read one of your addresses, with its lists in full.",
    effect: "reads",
    bounded: "parts",
  },
  select_addresses: {
    operation: "selectAddresses",
    description:
      "Choose the addresses that your event subscriptions cover. Events stop for any that you leave out; subscribe again to cover a new one.",
    effect: "ends",
    restIn: "list_addresses",
  },
  expect_mail: {
    operation: "expectMail",
    description:
      "Before you sign up somewhere, name the domain whose mail you expect at your address, or that mail is held. Then pass cursor to wait_for_mail.",
    effect: "repeats",
  },
  list_mail: {
    operation: "listDeliveries",
    description:
      "List or search your mail, newest first. open: true is what you have not handled yet. Held mail shows only that it is held.",
    effect: "reads",
    untrusted: OF_MAIL,
    bounded: "pages",
    restIn: "read_mail",
    lists: { field: "data", isInbox: ({ open }) => open === true },
  },
  wait_for_mail: {
    operation: "readStream",
    description:
      'Wait for events at your addresses. For message.received, pass object_id to read_mail. Give next_cursor back each time; cursor "now" skips the past.',
    effect: "reads",
    bounded: "pages",
    defaults: { wait: 25 },
    // Asked again from "now", it would pass over what it had just found.
    largestLimit: 50,
  },
  read_mail: {
    operation: "getDelivery",
    description:
      "Read one mail. reply_text is the text without quoted history. Unless from_proven, anyone may have sent it.",
    effect: "reads",
    untrusted: OF_MAIL,
    bounded: "parts",
  },
  read_attachment: {
    operation: "readAttachmentText",
    description:
      "Read a mail's attachment, or a file that a note lists. Gives the text of PDF, Word, Excel, CSV, HTML, calendar, mail and text files, and shows images.",
    effect: "reads",
    untrusted: "the file's name and all that it says or shows",
    bounded: "parts",
    showsFiles: true,
  },
  claim_mail: {
    operation: "claimDelivery",
    description: "Take a mail before you work on it, as claim_handoff does.",
    effect: "adds",
  },
  snooze_mail: {
    operation: "snoozeDelivery",
    description: "Put off a mail, as snooze_handoff does.",
    effect: "adds",
  },
  send_mail: {
    operation: "sendMessage",
    description:
      "Send a mail, or answer one with reply_to. files attaches files or mail, by id. To chase it, set follow_up_at. The status awaiting_approval means that the owner decides: do not send it again.",
    effect: "ends",
    openWorld: true,
    restIn: "read_approval",
  },
  label_mail: {
    operation: "labelDelivery",
    description: "Add or remove a mail's labels. list_mail finds mail by label.",
    effect: "repeats",
    untrusted: OF_MAIL,
    restIn: "read_mail",
  },
  close_mail: {
    operation: "closeDelivery",
    description: "Mark a mail as handled, for good.",
    effect: "ends",
    untrusted: OF_MAIL,
    restIn: "read_mail",
  },
  request_approval: {
    operation: "requestApproval",
    description:
      "Ask the owner for a yes or no, then stop: the decision comes later. Name the work that waits for it in about. A mail that needs approval asks by itself.",
    effect: "adds",
    restIn: "read_approval",
  },
  read_approval: {
    operation: "getApproval",
    description: "Read an approval's status and the owner's comment. Reading a decision marks it handled.",
    effect: "repeats",
    untrusted: "summary, body and message",
    bounded: "parts",
    closes: ({ status }, unfinished) => status !== "pending" && !unfinished.includes("comment"),
  },
  withdraw_approval: {
    operation: "withdrawApproval",
    description: "Take back your draft or question before the owner decides, as when newer mail has made it wrong.",
    effect: "ends",
    untrusted: "summary, body and message",
    restIn: "read_approval",
  },
};
