import { Group, Tooltip } from "@mantine/core";
import type { ReactNode } from "react";
import type { Output } from "../../src/contract/operations.js";
import { Muted } from "../parts/layout.js";
import "./wake-chart.css";

type Days = Output<"getOverview">["days"];

const DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", timeZone: "UTC" });

export function WakeChart({ days }: { days: Days }): ReactNode {
  const highest = Math.max(...days.map(({ delivered, failed }) => delivered + failed));
  if (highest === 0) return <Muted>No wakes in this time.</Muted>;
  const total = (of: "delivered" | "failed"): string => days.reduce((sum, day) => sum + day[of], 0).toLocaleString();
  const share = (count: number): { height: string } => ({
    height: count === 0 ? "0" : `max(2px, ${(100 * count) / highest}%)`,
  });
  return (
    <>
      <Group gap="lg">
        <span className="legend" data-series="delivered">
          {total("delivered")} delivered
        </span>
        <span className="legend" data-series="failed">
          {total("failed")} failed or withheld
        </span>
      </Group>
      <div className="chart">
        {days.map(({ day, delivered, failed }) => {
          const date = DAY.format(new Date(day));
          const label = `${date} (UTC): ${delivered} delivered, ${failed} failed or withheld`;
          return (
            <Tooltip key={day} label={label} events={{ hover: true, focus: false, touch: true }}>
              <div className="day" role="img" aria-label={label}>
                <div className="bar">
                  <div data-series="failed" style={share(failed)} />
                  <div data-series="delivered" style={share(delivered)} />
                </div>
                <span>{date}</span>
              </div>
            </Tooltip>
          );
        })}
      </div>
    </>
  );
}
