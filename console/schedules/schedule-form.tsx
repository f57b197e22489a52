import { Autocomplete, Button, Group, Textarea, TextInput } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { cronInWords, faultInCron, nextRun, tidyCron } from "../../src/contract/cron.js";
import type { Schedule } from "../../src/contract/schedules.js";
import { faultInZone, ownZone, tidyZone, timeInZone } from "../../src/contract/time-zones.js";
import { type Fields, Form } from "../parts/actions.js";
import { LaneSelect } from "../parts/lane-select.js";
import { Callout } from "../parts/status.js";

const ZONES = [...new Set(["UTC", ...Intl.supportedValuesOf("timeZone")])];

type Settings = Pick<Schedule, "to" | "summary" | "body" | "cron" | "timezone">;

interface ScheduleFormProps {
  /** Left out for a new one. */
  schedule?: Schedule;
  save(settings: Settings): Promise<unknown>;
  onCancel?(): void;
}

export function ScheduleForm({ schedule, save, onCancel }: ScheduleFormProps): ReactNode {
  const [to, setTo] = useState(schedule?.to ?? "");
  const [cron, setCron] = useState(schedule?.cron ?? "0 3 * * *");
  const [timezone, setTimezone] = useState(schedule?.timezone ?? ownZone() ?? "UTC");
  const submit = (field: Fields) =>
    save({
      to: field("to"),
      summary: field("summary"),
      body: field("body"),
      cron: field("cron"),
      timezone: field("timezone"),
    });
  const saved = schedule && {
    to: schedule.to,
    summary: schedule.summary,
    body: schedule.body,
    cron: schedule.cron,
    timezone: schedule.timezone,
  };
  const cancel = onCancel && (
    <Button variant="default" onClick={onCancel}>
      Cancel
    </Button>
  );
  return (
    <Form submit={schedule ? "Save" : "Add schedule"} saved={saved} does={submit} beside={cancel}>
      <LaneSelect name="to" label="To" value={to} onChange={setTo} />
      <TextInput name="summary" label="Summary" defaultValue={schedule?.summary} required withAsterisk={false} />
      <Textarea name="body" label="Details" defaultValue={schedule?.body} rows={3} resize="vertical" />
      <Group grow align="end">
        <TextInput
          name="cron"
          label="Cron line"
          description="Minute, hour, day, month, weekday"
          value={cron}
          onChange={(event) => setCron(event.currentTarget.value)}
          autoCapitalize="none"
          spellCheck={false}
        />
        <Autocomplete
          name="timezone"
          label="Time zone"
          data={ZONES}
          limit={8}
          value={timezone}
          onChange={setTimezone}
        />
      </Group>
      <Preview cron={tidyCron(cron)} timezone={tidyZone(timezone)} />
    </Form>
  );
}

function Preview(times: Pick<Schedule, "cron" | "timezone">): ReactNode {
  const { cron, timezone } = times;
  const [inCron, inZone] = [faultInCron(cron), faultInZone(timezone)];
  if (inCron || inZone)
    return <Callout tone="wait">{inCron ? `The cron line ${inCron}.` : `The time zone ${inZone}.`}</Callout>;
  const first = nextRun(times, Date.now());
  return (
    <Callout tone="neutral">
      {cronInWords(cron)}, in {timezone}. It would run on {timeInZone(first, timezone)}, and then on{" "}
      {timeInZone(nextRun(times, first), timezone)}.
    </Callout>
  );
}
