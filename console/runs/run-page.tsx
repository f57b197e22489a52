import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useLayoutEffect, useRef } from "react";
import { showDollars, showTokens } from "../../src/cli/amounts.js";
import { plainOutput, showDuration, showOmitted } from "../../src/cli/run-text.js";
import type { Output } from "../../src/contract/operations.js";
import type { Work } from "../../src/contract/work.js";
import { SECOND } from "../../src/platform/time.js";
import { api, queryClient } from "../data/api.js";
import { Facts, Muted, Page, Section, To } from "../parts/layout.js";
import { Loaded } from "../parts/loading.js";
import { Sentence } from "../parts/sentence.js";
import { Status, Time } from "../parts/status.js";

type Run = Output<"getRun">;

const PAGES: Record<keyof Work, string> = { handoffs: "notes", mail: "mail", decisions: "approvals" };
const MOST_CHARACTERS = 1024 * 1024;
const NEAR_THE_END_PX = 8;

export function RunPage({ id }: { id: string }): ReactNode {
  const queryKey = ["run", id];
  const found = useQuery({
    queryKey,
    queryFn: ({ signal }) => readOn(id, queryClient.getQueryData(queryKey), signal),
    refetchInterval: ({ state }) => (state.data?.status === "running" ? SECOND : false),
  });
  return (
    <Page title="Run" aside={found.data && <Status>{found.data.status}</Status>}>
      <Loaded query={found}>
        {(run) => (
          <>
            <Section title="Summary">
              <Facts
                of={{
                  Lane: <To href={`/lanes/${run.lane}`}>{run.lane}</To>,
                  Started: <Time at={run.started_at} />,
                  Took: showDuration(run),
                  "Exit code": run.exit_code?.toString(),
                  Cause: run.error && <Sentence text={run.error} />,
                  Cost: showDollars(run.cost_usd),
                  Tokens: showTokens(run),
                  Work: <WorkLinks work={run.work} />,
                }}
              />
            </Section>
            <Section title="Output" hint={run.omitted > 0 && showOmitted(run.omitted)}>
              {run.output ? <Tail text={plainOutput(run.output)} /> : <Muted>It has printed nothing.</Muted>}
            </Section>
          </>
        )}
      </Loaded>
    </Page>
  );
}

/** Adds to what has been read, so that lines stay where they are while the server lets go of the oldest. */
async function readOn(id: string, known: Run | undefined, signal: AbortSignal): Promise<Run> {
  if (!known || known.output.length > MOST_CHARACTERS) return api.getRun({ id }, { signal });
  const run = await api.getRun({ id, after: known.printed }, { signal });
  const gap = run.omitted > 0 ? `\n${showOmitted(run.omitted)}\n` : "";
  return { ...run, omitted: known.omitted, output: known.output + gap + run.output };
}

function WorkLinks({ work }: { work: Work }): ReactNode {
  return Object.entries(work).map(([kind, { count, ids }]) => (
    <div key={kind}>
      {ids.map((id) => (
        <div key={id}>
          <To href={`/${PAGES[kind as keyof Work]}/${id}`}>{id}</To>
        </div>
      ))}
      {count > ids.length && `and ${count - ids.length} more`}
    </div>
  ));
}

/** Follows the end, unless the reader has scrolled up. */
function Tail({ text }: { text: string }): ReactNode {
  const box = useRef<HTMLPreElement>(null);
  const heightBefore = useRef(0);
  // biome-ignore lint/correctness/useExhaustiveDependencies: the height follows from the text.
  useLayoutEffect(() => {
    if (!box.current) return;
    const { scrollTop, clientHeight, scrollHeight } = box.current;
    if (scrollTop + clientHeight >= heightBefore.current - NEAR_THE_END_PX) box.current.scrollTop = scrollHeight;
    heightBefore.current = scrollHeight;
  }, [text]);
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it.
    <pre ref={box} className="letter written run-output" role="log" aria-label="Output" tabIndex={0}>
      {text}
    </pre>
  );
}
