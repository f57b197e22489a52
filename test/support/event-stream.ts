import { onTestFinished } from "vitest";

/** Opens the stream as server-sent events. `next` resolves to the next event's fields, or to undefined at the end. */
export async function openEventStream(url: string, key: string, headers: Record<string, string> = {}) {
  const hangUp = new AbortController();
  onTestFinished(() => hangUp.abort());
  const response = await fetch(url, {
    headers: { authorization: `Bearer ${key}`, accept: "text/event-stream", ...headers },
    signal: hangUp.signal,
  });
  const reader = (response.body as ReadableStream).pipeThrough(new TextDecoderStream()).getReader();
  let buffered = "";

  async function next(): Promise<{ id?: string; event?: string; data: ReturnType<typeof JSON.parse> } | undefined> {
    while (!buffered.includes("\n\n")) {
      const { value, done } = await reader.read();
      if (done) return undefined;
      buffered += value;
    }
    const [block = "", ...rest] = buffered.split("\n\n");
    buffered = rest.join("\n\n");
    const fields = Object.fromEntries(block.split("\n").map((line) => line.split(/: (.*)/)));
    return fields.data ? { ...fields, data: JSON.parse(fields.data) } : next();
  }
  return { response, next, close: () => hangUp.abort() };
}
