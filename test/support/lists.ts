import { paginate } from "../../src/client/index.js";

export async function everything<Entry>(list: Parameters<typeof paginate<Entry>>[0]) {
  const entries: Entry[] = [];
  for await (const entry of paginate(list)) entries.push(entry);
  return entries;
}
