import type { Socket } from "node:net";

const END_OF_HEAD = "\r\n\r\n";

/**
 * Just enough HTTP/1.1 for messages that state their length. On both ends of every handoff, node:http would
 * cost the harness about as much as the relay spends, and the harness would be what gets measured.
 */
export function onMessages(socket: Socket, onMessage: (head: string, body: Buffer) => void): void {
  let unread: Buffer = Buffer.alloc(0);
  socket.on("data", (chunk) => {
    unread = unread.length === 0 ? chunk : Buffer.concat([unread, chunk]);
    for (let headEnd = unread.indexOf(END_OF_HEAD); headEnd >= 0; headEnd = unread.indexOf(END_OF_HEAD)) {
      const head = unread.toString("latin1", 0, headEnd);
      const length = /^content-length: *(\d+)/im.exec(head)?.[1];
      if (length === undefined) throw new Error(`This message does not state its length:\n${head}`);
      const bodyStart = headEnd + END_OF_HEAD.length;
      const end = bodyStart + Number(length);
      if (unread.length < end) return;
      const body = unread.subarray(bodyStart, end);
      unread = unread.subarray(end);
      onMessage(head, body);
    }
  });
}

export function headersIn(head: string): Record<string, string> {
  return Object.fromEntries([...head.matchAll(/^([\w-]+): *(.*)$/gm)].map(([, name, value]) => [name, value]));
}

export function encodePost(url: URL, key: string, json: object): Buffer {
  const body = JSON.stringify(json);
  const head = [
    `POST ${url.pathname} HTTP/1.1`,
    `host: ${url.host}`,
    `authorization: Bearer ${key}`,
    "content-type: application/json",
    `content-length: ${Buffer.byteLength(body)}`,
  ];
  return Buffer.from(head.join("\r\n") + END_OF_HEAD + body);
}
