import { api } from "../data/api.js";

/** Makes a change, and gives the entries that it took off a list: allowing and blocking each undo the other. */
export async function takenOff(id: string, list: "allow" | "block", change: () => Promise<unknown>): Promise<string[]> {
  const read = async (): Promise<string[]> => (await api.getAddress({ id }))[list] ?? [];
  const before = await read();
  await change();
  // The change is made, so a failure to read must not look like its own.
  const after = new Set(await read().catch(() => before));
  return before.filter((entry) => !after.has(entry));
}
