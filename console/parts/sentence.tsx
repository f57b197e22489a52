import { Text } from "@mantine/core";
import type { ReactNode } from "react";
import { withoutCommands } from "../../src/contract/notices.js";
import { To } from "./layout.js";
import { Time } from "./time.js";

const PAGES: Record<string, (id: string) => string> = {
  apr: (id) => `/approvals/${id}`,
  dlv: (id) => `/mail/${id}`,
  hook: (id) => `/webhooks/${id}`,
  note: (id) => `/notes/${id}`,
  run: (id) => `/runs/${id}`,
  sub: (id) => `/mail/subscriptions/${id}`,
  thr: (id) => `/threads/${id}`,
  addr: () => "/mail/addresses",
  mbx: () => "/mailboxes",
  sch: () => "/schedules",
};

const TIME = /\d{4}-\d\d-\d\dT[\d:]{8}(?:\.\d+)?Z/.source;
const ID = `(?<![\\w/])(?:${Object.keys(PAGES).join("|")})_[0-9a-f]{16,32}\\b`;
const TIME_OR_ID = new RegExp(`(${TIME}|${ID})`);

/** One of the server's sentences, with its times as the reader's clock shows them, and its ids as links. */
export function Sentence({ text }: { text: string }): ReactNode {
  return text.split(TIME_OR_ID).map((part, index) =>
    // biome-ignore lint/suspicious/noArrayIndexKey: the parts of one sentence keep their order.
    index % 2 ? <TimeOrLink key={index} named={part} /> : part,
  );
}

function TimeOrLink({ named }: { named: string }): ReactNode {
  const href = PAGES[named.split("_")[0] as string]?.(named);
  if (href) return <To href={href}>{named}</To>;
  return Number.isNaN(Date.parse(named)) ? named : <Time at={named} />;
}

/** The body of one of the server's notices, without its last paragraph of commands. */
export function ServerNotice({ text }: { text: string }): ReactNode {
  return (
    <Text size="sm" className="written">
      <Sentence text={withoutCommands(text)} />
    </Text>
  );
}
