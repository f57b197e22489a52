import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { onMessages } from "./http-messages.js";

/** One client: a kept-alive connection with one request under way at a time. */
export class Connection {
  #waiting: { resolve(): void; reject(error: Error): void } | undefined;

  static async open(url: string, status = 201): Promise<Connection> {
    const { hostname, port } = new URL(url);
    const socket = connect({ host: hostname, port: Number(port), noDelay: true });
    await once(socket, "connect");
    return new Connection(socket, status);
  }

  private constructor(
    private readonly socket: Socket,
    status: number,
  ) {
    onMessages(socket, (head, body) => {
      if (head.startsWith(`HTTP/1.1 ${status}`)) this.#waiting?.resolve();
      else this.#waiting?.reject(new Error(`Expected ${status}, got:\n${head}\n\n${body}`));
    });
    socket.on("error", (error) => this.#waiting?.reject(error));
    socket.on("end", () => this.#waiting?.reject(new Error("The server closed the connection.")));
  }

  /** Resolves on the expected status, and rejects on anything else. */
  send(request: Buffer): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#waiting = { resolve, reject };
      this.socket.write(request);
    });
  }

  close(): void {
    this.socket.destroy();
  }
}
