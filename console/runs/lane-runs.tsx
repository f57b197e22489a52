import { TextInput } from "@mantine/core";
import type { ReactNode } from "react";
import {
  type Budget,
  budgetIn,
  dollarsFrom,
  showBudget,
  showCount,
  showDollars,
  showTokens,
  tokensFrom,
} from "../../src/cli/amounts.js";
import { showDuration, showWork } from "../../src/cli/run-text.js";
import { api } from "../data/api.js";
import { useApi } from "../data/hooks.js";
import { Form } from "../parts/actions.js";
import { Muted, Section, To } from "../parts/layout.js";
import { Loaded, Paged, Rows } from "../parts/loading.js";
import { Callout, Status, Time } from "../parts/status.js";

export function LaneRuns({ lane }: { lane: string }): ReactNode {
  return (
    <Section title="Runs">
      <Paged list="listRuns" name="runs" input={{ lane, limit: 10 }} empty="No runner has started a run for it.">
        {(runs) => (
          <Rows
            label="Runs"
            rows={runs}
            keyOf={({ id }) => id}
            columns={{
              started: ({ id, started_at }) => (
                <To href={`/runs/${id}`}>
                  <Time at={started_at} />
                </To>
              ),
              status: ({ status }) => <Status>{status}</Status>,
              took: showDuration,
              work: showWork,
              cost: ({ cost_usd }) => showDollars(cost_usd),
              tokens: showTokens,
            }}
          />
        )}
      </Paged>
    </Section>
  );
}

export function LaneSpending({ lane }: { lane: string }): ReactNode {
  const spending = useApi("getSpending", { lane });
  return (
    <Section title="Spending" hint="What its runs have reported in the last 14 days. A day ends at midnight UTC.">
      <Loaded query={spending}>
        {(spent) => (
          <>
            {spent.days.length > 0 && (
              <Rows
                label="Spending by day"
                rows={spent.days}
                keyOf={({ day }) => day}
                columns={{
                  day: ({ day }) => day,
                  runs: ({ runs }) => showCount(runs),
                  cost: ({ cost_usd }) => showDollars(cost_usd),
                  tokens: showTokens,
                }}
              />
            )}
            <BudgetForm {...budgetIn(spent, lane)} />
          </>
        )}
      </Loaded>
    </Section>
  );
}

function BudgetForm(budget: Budget): ReactNode {
  const { lane, usd, tokens, is_spent, warning } = budget;
  const read = (typed: string, amountFrom: (typed: string) => number): number | null =>
    typed.trim() ? amountFrom(typed) : null;
  return (
    <>
      {is_spent || warning ? <Callout tone="wait">{showBudget(budget)}</Callout> : <Muted>{showBudget(budget)}</Muted>}
      <Form
        inline
        quiet
        submit="Save budget"
        saved={{ usd, tokens: showCount(tokens) }}
        does={async (field) =>
          api.setBudget({ lane, usd: read(field("usd"), dollarsFrom), tokens: read(field("tokens"), tokensFrom) })
        }
      >
        <TextInput name="usd" label="Dollars a day" placeholder="No limit" defaultValue={usd ?? ""} />
        <TextInput name="tokens" label="Tokens a day" placeholder="No limit" defaultValue={showCount(tokens) ?? ""} />
      </Form>
    </>
  );
}
