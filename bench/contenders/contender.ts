/** Something that takes `POST /v1/handoffs`, answers 201, and makes a signed wake call. */
export interface Contender {
  name: string;
  start(setup: Setup): Promise<Running>;
}

export interface Setup {
  lanes: string[];
  /** Where every lane is woken, and what the calls are signed with. */
  target: { url: string; secret: string };
  /** An empty folder, which is removed after `stop`. */
  folder: string;
  /** Flags for the Node process under test. */
  nodeFlags: string[];
}

export interface Running {
  url: string;
  /** The bearer that handoffs are sent with. */
  key: string;
  ownerKey?: string;
  peakMemoryMb(): number;
  stop(): Promise<unknown>;
}
