import { once } from "node:events";
import { connect, type Socket } from "node:net";

/** One sending server. It waits for each reply, as a client without PIPELINING does. */
export class SmtpConnection {
  #unread = "";
  #waiting: { resolve(): void; reject(error: Error): void } | undefined;

  static async open(port: number): Promise<SmtpConnection> {
    const connection = new SmtpConnection(connect({ host: "127.0.0.1", port, noDelay: true }));
    await connection.#say("");
    await connection.#say("EHLO sender.test\r\n");
    return connection;
  }

  private constructor(private readonly socket: Socket) {
    socket.setEncoding("latin1").on("error", (error) => this.#waiting?.reject(error));
    socket.on("data", (text: string) => {
      this.#unread += text;
      const last = /(?:^|\n)(\d{3}) .*\r\n$/.exec(this.#unread);
      if (!last) return;
      this.#unread = "";
      if (Number(last[1]) < 400) this.#waiting?.resolve();
      else this.#waiting?.reject(new Error(`The SMTP server answered ${last[0]}`));
    });
  }

  /** `message` ends with a line break, and has no line that starts with a dot. */
  async send(from: string, to: string, ...message: (string | Buffer)[]): Promise<void> {
    for (const command of [`MAIL FROM:<${from}>`, `RCPT TO:<${to}>`, "DATA"]) await this.#say(`${command}\r\n`);
    this.socket.cork();
    for (const piece of message) this.socket.write(piece);
    const accepted = this.#say(".\r\n");
    this.socket.uncork();
    await accepted;
  }

  async close(): Promise<void> {
    await once(this.socket.end("QUIT\r\n"), "close");
  }

  #say(text: string): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#waiting = { resolve, reject };
      if (text) this.socket.write(text);
    });
  }
}
