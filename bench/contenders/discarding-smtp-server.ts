import type { AddressInfo } from "node:net";
import { SMTPServer } from "smtp-server";

// The ceiling for mail: the library that Wakelane uses, reading each message and dropping it.
const server = new SMTPServer({
  disabledCommands: ["AUTH", "STARTTLS"],
  disableReverseLookup: true,
  noDelay: true,
  onData: (message, _session, done) => void message.on("end", () => done()).resume(),
});
server.listen(0, "127.0.0.1", () => {
  console.log(JSON.stringify({ smtp_port: (server.server.address() as AddressInfo).port }));
});
process.on("SIGTERM", () => process.exit());
