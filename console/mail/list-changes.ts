import type { Address } from "../../src/contract/addresses.js";
import { api } from "../data/api.js";

const LISTS = ["allow", "block", "approved"] as const;

type Lists = Pick<Address, (typeof LISTS)[number]>;

interface ListChange {
  /** Allowing and blocking each take the entry off the other list. */
  removed: Lists;
  /** Takes back what the change did to the lists, and leaves what was so before it. */
  undo(): Promise<unknown>;
}

/** Makes a change, and finds what it did to an address's lists. */
export async function changeLists(id: string, change: () => Promise<unknown>): Promise<ListChange> {
  const before = await api.getAddress({ id });
  await change();
  // The change is made, so a failure to read must not look like its own.
  const after = await api.getAddress({ id }).catch(() => undefined);
  const [added, removed] = [onlyIn(after ?? before, before), onlyIn(before, after ?? before)];
  async function undo(): Promise<unknown> {
    if (!after) throw new Error("The change to the lists could not be undone. Check them under Mail, Addresses.");
    const now = await api.getAddress({ id });
    // Whole lists, because `add` would also take each entry off the opposite list.
    const restored = LISTS.filter((list) => removed[list].length > 0).map((list) => [
      list,
      [...new Set([...now[list], ...removed[list]])],
    ]);
    return api.updateAddress({ id, ...Object.fromEntries(restored), remove: added });
  }
  return { removed, undo };
}

function onlyIn(these: Lists, others: Lists): Lists {
  const of = (list: keyof Lists): string[] => these[list].filter((entry) => !others[list].includes(entry));
  return { allow: of("allow"), block: of("block"), approved: of("approved") };
}
