import { fileURLToPath } from "node:url";
import { startServerProcess } from "../harness/server-process.js";
import type { Contender } from "./contender.js";

const SERVER = fileURLToPath(new URL("relay-server.ts", import.meta.url));

/** The ceiling: the same HTTP in and the same signed call out, with nothing in between. */
export const relay: Contender = {
  name: "Relay with no store",
  async start({ target, nodeFlags }) {
    const server = await startServerProcess([...nodeFlags, "--import", "tsx", SERVER], {
      TARGET_URL: target.url,
      TARGET_SECRET: target.secret,
    });
    return { ...server, key: "unchecked" };
  },
};
