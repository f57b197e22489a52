import { once } from "node:events";
import { type AddressInfo, connect, createServer } from "node:net";

/** A proxy in front of PostgreSQL. A server with its `settings` has each of its requests counted. */
export async function countRequestsTo(databaseUrl: string) {
  const url = new URL(databaseUrl);
  const port = Number(url.port);
  let requests = 0;
  const proxy = createServer({ noDelay: true }, (client) => {
    const onward = connect({ port, host: "127.0.0.1", noDelay: true });
    client
      .on("data", () => requests++)
      .on("error", () => {})
      .pipe(onward.on("error", () => {}))
      .pipe(client);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  url.port = String((proxy.address() as AddressInfo).port);
  return { settings: { WAKELANE_DATABASE_URL: url.href }, requests: () => requests, close: () => proxy.close() };
}
