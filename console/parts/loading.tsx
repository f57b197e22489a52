import { Button, Group, Skeleton, Stack, Table, VisuallyHidden } from "@mantine/core";
import type { UseQueryResult } from "@tanstack/react-query";
import { type ReactNode, useEffect } from "react";
import type { Arguments, OperationName, Output } from "../../src/contract/operations.js";
import { useApi, useUrlValue } from "../data/hooks.js";
import { Muted } from "./layout.js";
import { inPlainWords } from "./plain-words.js";
import { Scope, Unscoped } from "./scope.js";
import { Callout } from "./status.js";

/** The loading and error states of anything that is read. What was read before stays in view while a refresh fails. */
export function Loaded<T>({
  query,
  children,
}: {
  query: UseQueryResult<T>;
  children: (data: T) => ReactNode;
}): ReactNode {
  const { data, error } = query;
  return (
    <>
      {error && (
        <Callout tone="bad">
          <Group justify="space-between" gap="xs">
            {inPlainWords(error)}
            <Button size="compact-sm" variant="default" onClick={() => void query.refetch()}>
              Try again
            </Button>
          </Group>
        </Callout>
      )}
      {data !== undefined && children(data)}
      {data === undefined && !error && (
        <Stack gap="xs" role="status" aria-busy>
          <VisuallyHidden>Loading</VisuallyHidden>
          <Skeleton height={14} />
          <Skeleton height={14} width="70%" />
        </Stack>
      )}
    </>
  );
}

type ListName = { [Name in OperationName]: Output<Name> extends { data: unknown[] } ? Name : never }[OperationName];
type EntryOf<Name extends ListName> = Output<Name> extends { data: (infer Entry)[] } ? Entry : never;

interface PagedProps<Name extends ListName> {
  list: Name;
  input: Arguments<Name>;
  /** Tells this list's place in the URL from that of others on the page. */
  name?: string;
  empty: ReactNode;
  refreshMs?: number;
  children(entries: EntryOf<Name>[]): ReactNode;
}

/** One page at a time, by cursor, so that the ten-thousandth is as quick as the first. */
export function Paged<Name extends ListName>({
  list,
  input,
  name,
  empty,
  refreshMs,
  children,
}: PagedProps<Name>): ReactNode {
  const [cursor, setCursor] = useUrlValue(name ? `${name}_cursor` : "cursor");
  const query = useApi(list, { limit: 25, ...input, cursor }, refreshMs) as UseQueryResult<{
    data: EntryOf<Name>[];
    next_cursor: string | null;
  }>;
  const isEmptied =
    cursor !== undefined && query.data?.data.length === 0 && !query.data.next_cursor && !query.isFetching;
  useEffect(() => {
    if (isEmptied) setCursor(null, { replace: true });
  });
  return (
    <Loaded query={query}>
      {({ data, next_cursor }) => (
        <>
          {data.length > 0 ? <Unscoped>{children(data)}</Unscoped> : !cursor && empty && <Muted>{empty}</Muted>}
          {(cursor || next_cursor) && (
            <Group justify="end" gap="xs">
              <Button size="xs" variant="default" disabled={!cursor} onClick={() => setCursor(null)}>
                First page
              </Button>
              <Button size="xs" variant="default" disabled={!next_cursor} onClick={() => setCursor(next_cursor)}>
                Next page
              </Button>
            </Group>
          )}
        </>
      )}
    </Loaded>
  );
}

interface RowsProps<Row> {
  label: string;
  rows: Row[];
  keyOf(row: Row): string;
  columns: Record<string, (row: Row) => ReactNode>;
}

export function Rows<Row>({ label, rows, keyOf, columns }: RowsProps<Row>): ReactNode {
  return (
    <Table className="rows" aria-label={label} verticalSpacing="xs">
      <Table.Thead>
        <Table.Tr>
          {Object.keys(columns).map((name) => (
            <Table.Th key={name}>{heading(name)}</Table.Th>
          ))}
        </Table.Tr>
      </Table.Thead>
      <Table.Tbody>
        {rows.map((row) => (
          <Table.Tr key={keyOf(row)}>
            {Object.entries(columns).map(([name, cell]) => (
              <Table.Td key={name} data-label={heading(name)}>
                <div>
                  <Scope name={keyOf(row)}>{cell(row)}</Scope>
                </div>
              </Table.Td>
            ))}
          </Table.Tr>
        ))}
      </Table.Tbody>
    </Table>
  );
}

function heading(name: string): string {
  return name.charAt(0).toUpperCase() + name.slice(1);
}
