export {};

declare module "../platform/runtime/events.js" {
  interface EventDetails {
    "account.sending_paused": object;
    "account.sending_resumed": object;
    /** Its plan or its overage switch. */
    "account.terms_changed": object;
    /** A password has been replaced or removed, by the key that is `object_id`. */
    "account.password_ended": object;
    "key.paused": object;
    "key.resumed": object;
    /** Reactions add to `ended` what they end with the key. */
    "key.revoked": { ended: { subscriptions: string[] } };
  }
}
