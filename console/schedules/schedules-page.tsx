import { Button, Group } from "@mantine/core";
import { type ReactNode, useState } from "react";
import type { Schedule } from "../../src/contract/schedules.js";
import { timeInZone } from "../../src/contract/time-zones.js";
import { api } from "../data/api.js";
import { LaneTabs } from "../lanes/lane-tabs.js";
import { Act } from "../parts/actions.js";
import { Facts, Page, Section, To, Written } from "../parts/layout.js";
import { Paged } from "../parts/loading.js";
import { Scope } from "../parts/scope.js";
import { Callout, Status } from "../parts/status.js";
import { Decidable } from "../parts/unsent.js";
import { ScheduleForm } from "./schedule-form.js";

export function SchedulesPage(): ReactNode {
  return (
    <Page title="Schedules" aside={<LaneTabs />}>
      <Paged list="listSchedules" input={{ limit: 100 }} empty="No schedules yet.">
        {(schedules) =>
          schedules.map((schedule) => (
            <Scope key={schedule.id} name={schedule.id}>
              <Decidable id={schedule.id} name={schedule.summary}>
                <ScheduleCard schedule={schedule} />
              </Decidable>
            </Scope>
          ))
        }
      </Paged>
      <NewSchedule />
    </Page>
  );
}

function NewSchedule(): ReactNode {
  // A new key gives an empty form.
  const [lastAdded, setLastAdded] = useState<string>();
  return (
    <Section title="New schedule" hint="It sends a lane the same handoff at set times, such as every night.">
      <ScheduleForm
        key={lastAdded}
        save={(settings) => api.createSchedule(settings).then(({ id }) => setLastAdded(id))}
      />
    </Section>
  );
}

function ScheduleCard({ schedule }: { schedule: Schedule }): ReactNode {
  const { id, to, summary, body, cron, in_words, timezone, paused, next_at, last_handoff: last, skipped } = schedule;
  const [isEditing, setEditing] = useState(false);
  const endEditing = (): void => setEditing(false);
  const isHeldBack = last !== null && last.status !== "closed";
  return (
    <Section title={summary} aside={<Status>{paused ? "paused" : "active"}</Status>}>
      {skipped && (
        <Callout tone={isHeldBack ? "wait" : "neutral"}>
          It skipped {skipped.count === 1 ? "a run" : `${skipped.count} runs, the last`} on{" "}
          {timeInZone(skipped.last_at, timezone)}, because its last handoff had not been closed.
          {isHeldBack && " Close it to let the next one come."}
        </Callout>
      )}
      <Facts
        of={{
          Lane: <To href={`/lanes/${to}`}>{to}</To>,
          When: `${in_words} (${cron})`,
          "Time zone": timezone,
          "Next run": next_at && timeInZone(next_at, timezone),
          "Last run": last && (
            <>
              {timeInZone(last.created_at, timezone)}, {last.outcome ?? last.status}.{" "}
              <To href={`/threads/${last.thread_id}`}>{last.result_id ? "Read its result" : "Open its thread"}</To>
            </>
          ),
          Id: id,
        }}
      />
      <Written>{body}</Written>
      <Group gap="xs">
        <Button size="xs" variant="default" aria-expanded={isEditing} onClick={() => setEditing(!isEditing)}>
          Edit
        </Button>
        <Act does={() => api.updateSchedule({ id, paused: !paused })}>{paused ? "Resume" : "Pause"}</Act>
        <Act does={() => api.runSchedule({ id })}>Run now</Act>
        <Act
          confirm={`“${summary}” will send no more handoffs to ${to}. Those that it has sent stay.`}
          does={() => api.deleteSchedule({ id })}
        >
          Delete
        </Act>
      </Group>
      {isEditing && (
        <ScheduleForm
          schedule={schedule}
          save={(settings) => api.updateSchedule({ id, ...settings }).then(endEditing)}
          onCancel={endEditing}
        />
      )}
    </Section>
  );
}
