/** Lanes read these, so they hold nothing that a sender wrote. */
export const HELD_REASONS = {
  blocked: "The sender is on this address's block list.",
  unmatched_bounce: "It is a bounce that matches no mail sent from this address.",
  dmarc: "It fails the DMARC policy of the domain that it claims to be from, so it may be forged.",
  no_single_author: "It does not have exactly one From address, so its sender cannot be proven.",
  dns_failed:
    "DNS failed during the SPF, DKIM and DMARC checks, so its sender is not proven. The owner can release it if it looks right.",
  unproven:
    "Neither SPF nor DKIM proves its From address, so anyone could have written it. The owner can release it if it looks right. " +
    "Later mail gets through once the sender is allowed and their domain has SPF or DKIM, or the inbound policy is anyone.",
  unknown_sender:
    "The sender is proven, but unknown to this address. The owner can release it, and allow the sender to let later mail through.",
  flood: "More than 100 mails reached this address in a minute.",
  // These are never stored. They are shown once the lists have overtaken the stored cause.
  allowed_since: "The sender has been allowed since this mail came. It still waits for the owner.",
  written_to_since: "This address has written to the sender since this mail came. It still waits for the owner.",
  unblocked_since: "It matched this address's block list when it came, but the sender that is shown is not on it now.",
} as const;

export type HeldCode = keyof typeof HELD_REASONS;
