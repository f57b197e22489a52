import type { Alert } from "./alerts.js";
import type { Item } from "./item.js";
import type { JournalEntry } from "./journal.js";

declare module "../platform/runtime/events.js" {
  interface EventDetails {
    /** They are owed a wake, and no batch carries them. */
    "items.due": { items: Item[] };
    /** It was set for later or snoozed, and is in the inbox now. */
    "item.surfaced": { item: Item };
    /** It has used up its tries, or has just left that state. */
    "item.standing_changed": { item: Item };
    /** Someone else has closed, moved or snoozed them. They are given as they were before. */
    "items.taken_away": { items: Item[] };
    "journal.appended": { entry: JournalEntry };
    /** `object_id` is the ask. `answerSeq` is the item that answers it, if one does. */
    "ask.ended": { answerSeq: number | null };
    /** `lane` is the owner's, and `object_id` the alert's subject. */
    "alert.reviewed": { alert: Alert; isNews: boolean };
  }
}
