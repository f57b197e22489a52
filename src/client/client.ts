import { type Download, download } from "../contract/mail-fields.js";
import { type Arguments, type OperationName, type Output, operationNames, operations } from "../contract/operations.js";
import { withRetries } from "./retrying.js";
import { type CallOptions, type ClientOptions, readJson, request } from "./transport.js";

type Answer<Name extends OperationName> = Output<Name> extends Download ? Blob : Output<Name>;

type Method<Name extends OperationName> =
  Record<string, never> extends Arguments<Name>
    ? (input?: Arguments<Name>, options?: CallOptions) => Promise<Answer<Name>>
    : (input: Arguments<Name>, options?: CallOptions) => Promise<Answer<Name>>;

/** One method for each operation of the API. Path, query and body fields all go in its one input. */
export type Client = { [Name in OperationName]: Method<Name> };

export function createClient(client: ClientOptions): Client {
  const methods = operationNames.map((name) => [
    name,
    (input: object = {}, options: CallOptions = {}) =>
      withRetries(client, operations[name], options, async (keyed) => {
        const response = await request(client, operations[name], input, keyed);
        return operations[name].output === download ? response.blob() : readJson(response);
      }),
  ]);
  return Object.fromEntries(methods);
}

/** Every entry of a list, fetched a page at a time. */
export async function* paginate<Entry>(
  list: (cursor: string | undefined) => Promise<{ data: Entry[]; next_cursor: string | null }>,
): AsyncGenerator<Entry> {
  let cursor: string | undefined;
  do {
    const page = await list(cursor);
    yield* page.data;
    cursor = page.next_cursor ?? undefined;
  } while (cursor !== undefined);
}
