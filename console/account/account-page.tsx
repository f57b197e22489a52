import { Anchor, PasswordInput, Progress, SimpleGrid, Switch } from "@mantine/core";
import type { ReactNode } from "react";
import { showDollars } from "../../src/cli/amounts.js";
import type { Arguments } from "../../src/contract/operations.js";
import { counted } from "../../src/platform/text.js";
import { api, BASE_PATH } from "../data/api.js";
import { useAction, useApi, useUrlValue } from "../data/hooks.js";
import { Act, Form } from "../parts/actions.js";
import { LaneSelect, useLaneNames } from "../parts/lane-select.js";
import { Facts, Muted, Page, Section } from "../parts/layout.js";
import { Loaded } from "../parts/loading.js";
import { Callout, Problem } from "../parts/status.js";
import { TelegramSection } from "../telegram/telegram-section.js";
import { DeliveryLog } from "./delivery-log.js";
import { WakeTargetForm } from "./wake-target-form.js";

export function AccountPage(): ReactNode {
  const [chosen, choose] = useUrlValue("lane");
  const agents = useLaneNames()?.names.filter((name) => name !== "owner");
  const lane = chosen ?? (agents?.length === 1 ? agents[0] : undefined);
  return (
    <Page title="Account">
      <Section title="Wake" hint="When a handoff lands on a lane, Wakelane makes one call to its target.">
        <LaneSelect label="Lane" value={lane ?? ""} onChange={choose} />
        {lane && <WakeTargetForm lane={lane} />}
      </Section>
      <Section title="Delivery log" hint="Every attempt on every lane, newest first. It updates by itself.">
        <DeliveryLog />
      </Section>
      <SimpleGrid cols={{ base: 1, sm: 2 }} spacing="lg">
        <PlanAndUsage />
        <Password />
      </SimpleGrid>
      <TelegramSection />
      <Muted>
        <Anchor href={`${BASE_PATH}/v1/export`} download inherit underline="always">
          Export this account
        </Anchor>
        : all of its notes, mail and settings, without secrets.
      </Muted>
    </Page>
  );
}

function PlanAndUsage(): ReactNode {
  const usage = useApi("getUsage", {});
  const account = useApi("getAccount", {});
  const offersOverage = useApi("getOverview", {}).data?.offers_overage;
  const change = useAction((input: Arguments<"updateAccount">) =>
    api.updateAccount(input).then(() => account.refetch()),
  );
  // The switch moves at once, and moves back if the change is refused.
  const shown = { ...account.data, ...(change.isPending && change.variables) };
  return (
    <Section title="Plan and usage">
      <Loaded query={usage}>
        {({ plan, month, wakes, allowance, overage_wakes, overage_usd }) => (
          <>
            <Facts
              of={{
                Plan: plan,
                [`Wakes in ${month}`]: `${wakes.toLocaleString()}${allowance === null ? ", with no limit" : ` of ${allowance.toLocaleString()}`}`,
                Overage: overage_wakes > 0 && `${counted(overage_wakes, "wake")}, ${showDollars(overage_usd)}`,
              }}
            />
            {Boolean(allowance) && (
              <Progress aria-label="Allowance used" value={Math.min(100, (100 * wakes) / (allowance ?? 1))} />
            )}
            {offersOverage && (
              <Switch
                label="Overage"
                description="Keep waking past the allowance, metered at $1 per 1,000."
                checked={shown.overage ?? false}
                onChange={(event) => change.mutate({ overage: event.currentTarget.checked })}
              />
            )}
            <Switch
              label="Pause sending"
              description="Agents cannot send mail, and queued mail waits. Mail still arrives."
              checked={shown.sending_paused ?? false}
              onChange={(event) => change.mutate({ sending_paused: event.currentTarget.checked })}
            />
            <Problem error={change.error} />
          </>
        )}
      </Loaded>
    </Section>
  );
}

/** It may be removed from another device while this is in view. */
function PasswordIsSet(): ReactNode {
  return useApi("getOverview", {}).data?.has_password && <Callout tone="good">The password is set.</Callout>;
}

function Password(): ReactNode {
  const isSet = useApi("getOverview", {}).data?.has_password;
  const remove = isSet && (
    <Act
      size="sm"
      confirm="You will need a link or an owner key to sign in."
      does={() => api.setPassword({ password: null })}
    >
      Remove password
    </Act>
  );
  return (
    <Section
      title="Password"
      hint={`${isSet ? "A password is set." : "For signing in without a link."} Setting one signs other browsers out.`}
    >
      <Form
        submit="Set password"
        beside={remove}
        clears
        does={(field) => api.setPassword({ password: field("password") })}
        done={() => <PasswordIsSet />}
      >
        <PasswordInput
          name="password"
          label="New password"
          description="At least 10 characters."
          autoComplete="new-password"
          required
          withAsterisk={false}
        />
      </Form>
    </Section>
  );
}
