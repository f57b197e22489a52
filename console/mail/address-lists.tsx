import { Group, SimpleGrid, Stack, Text, Textarea, TextInput } from "@mantine/core";
import { type ReactNode, useState } from "react";
import type { Address } from "../../src/contract/addresses.js";
import { api } from "../data/api.js";
import { useApi } from "../data/hooks.js";
import { Act, type Fields, Form } from "../parts/actions.js";
import { Muted } from "../parts/layout.js";
import { Loaded } from "../parts/loading.js";
import { announce } from "../parts/notices.js";
import { Scope } from "../parts/scope.js";
import { Status } from "../parts/status.js";
import { changeLists } from "./list-changes.js";

const LISTS = {
  allow: { title: "Allow list", hint: "Their proven mail is delivered, and the agent may write to them." },
  block: { title: "Block list", hint: "Their mail is held. Blocking an entry takes it off the allow list." },
  approved: { title: "Approved recipients", hint: "The agent may write to them." },
  written_to: { title: "People written to", hint: "Their proven mail is delivered. Each send adds its recipients." },
} as const;

type ListName = keyof typeof LISTS;

const OPPOSITES: Partial<Record<ListName, "allow" | "block">> = { allow: "block", block: "allow" };

const SHOWN_AT_ONCE = 10;
/** `Ann <ann@shop.test>`, as a mail program copies it. */
const NAMED_ADDRESS = /(?<=^|[\s,;>])(?:"[^"]*"|[^<>,;\n@"])*<([^<>]*)>/g;

/** Changed entry by entry, so that nothing here can undo what was added elsewhere. */
export function AddressLists({ address }: { address: Address }): ReactNode {
  const found = useApi("getAddress", { id: address.id });
  return (
    <Loaded query={found}>
      {(lists) => (
        <SimpleGrid cols={{ base: 1, sm: 2 }} spacing="xl" verticalSpacing="lg">
          {(Object.keys(LISTS) as ListName[]).map((list) => (
            <Scope key={list} name={`${address.id} ${list}`}>
              <List
                address={address}
                list={list}
                entries={lists[list] ?? []}
                blocked={list === "block" ? [] : (lists.still_blocked ?? [])}
              />
            </Scope>
          ))}
        </SimpleGrid>
      )}
    </Loaded>
  );
}

interface ListProps {
  address: Address;
  list: ListName;
  entries: string[];
  /** The block list wins over these. */
  blocked: string[];
}

function List({ address: { id }, list, entries, blocked }: ListProps): ReactNode {
  const { title, hint } = LISTS[list];
  const [filter, setFilter] = useState("");
  const matching = entries.filter((entry) => entry.includes(filter.trim().toLowerCase()));
  // The newest are shown, and only written_to has those first.
  const shown = list === "written_to" ? matching.slice(0, SHOWN_AT_ONCE) : matching.slice(-SHOWN_AT_ONCE);

  async function add(field: Fields): Promise<void> {
    const typed = field("entries")
      .replace(NAMED_ADDRESS, " $1 ")
      .match(/[^\s,;]+/g);
    if (!typed) throw new Error("Type an address, @domain or @*.domain.");
    const change = () => api.updateAddress({ id, add: { [list]: typed } });
    const opposite = OPPOSITES[list];
    if (!opposite) return void (await change());
    const { removed, undo } = await changeLists(id, change);
    if (removed[opposite].length > 0)
      announce(`Moved ${removed[opposite].join(", ")} from “${LISTS[opposite].title}” to “${title}”.`, { undo });
  }
  async function remove(entry: string): Promise<void> {
    const { undo } = await changeLists(id, () => api.updateAddress({ id, remove: { [list]: [entry] } }));
    announce(`Took ${entry} off “${title}”.`, list === "written_to" ? {} : { undo });
  }

  return (
    <Stack role="group" aria-label={title} gap={6}>
      <div>
        <Text fw={600} size="sm">
          {title}
        </Text>
        <Muted>{hint}</Muted>
      </div>
      {(entries.length > SHOWN_AT_ONCE || filter) && (
        <TextInput
          type="search"
          size="xs"
          aria-label={`Find in ${title}`}
          placeholder={`Find among ${entries.length}`}
          value={filter}
          onChange={(event) => setFilter(event.currentTarget.value)}
        />
      )}
      {shown.map((entry) => (
        <Group key={entry} justify="space-between" gap="xs">
          <Text size="sm" className="written">
            {entry} {blocked.includes(entry) && <Status>no effect while blocked</Status>}
          </Text>
          <Act size="compact-xs" aria-label={`Remove ${entry}`} does={() => remove(entry)}>
            Remove
          </Act>
        </Group>
      ))}
      {matching.length === 0 && <Muted>Nobody.</Muted>}
      {matching.length > shown.length && <Muted>And {matching.length - shown.length} more.</Muted>}
      {list !== "written_to" && (
        <Form inline clears quiet submit="Add" does={add}>
          <Textarea
            name="entries"
            aria-label={`Add to ${title}`}
            placeholder="Address or @domain"
            autoCapitalize="none"
            rows={1}
            resize="vertical"
            flex={1}
          />
        </Form>
      )}
    </Stack>
  );
}
