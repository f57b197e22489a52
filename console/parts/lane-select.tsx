import { NativeSelect, type NativeSelectProps, TextInput } from "@mantine/core";
import type { ReactNode } from "react";
import { sortedByName } from "../../src/client/by-name.js";
import { useApi } from "../data/hooks.js";

interface LaneSelectProps extends Pick<NativeSelectProps, "label" | "name"> {
  value?: string;
  /** Leaves out the owner's own lane. */
  agentsOnly?: boolean;
  except?: string | null;
  /** Starts with no lane, for where a wrong one would be woken. */
  mustChoose?: boolean;
  onChange?(lane: string): void;
}

/** The owner's own lane comes last, as it is seldom the one that is meant. */
export function useLaneNames(): { names: string[]; isAll: boolean } | undefined {
  const { data } = useApi("listLanes", { limit: 200 });
  return (
    data && {
      names: [...sortedByName(data.data.slice(1)), ...data.data.slice(0, 1)].map(({ name }) => name),
      isAll: !data.next_cursor,
    }
  );
}

/** With more lanes than a menu can hold, the name is typed. */
export function LaneSelect({ value, onChange, agentsOnly, except, mustChoose, ...field }: LaneSelectProps): ReactNode {
  const lanes = useLaneNames();
  if (lanes?.isAll === false)
    return (
      <TextInput
        {...field}
        required={mustChoose}
        key={value}
        defaultValue={value}
        onBlur={(event) => onChange?.(event.currentTarget.value)}
      />
    );
  const names = lanes?.names.filter((name) => name !== except && (!agentsOnly || name !== "owner")) ?? [];
  return (
    <NativeSelect
      {...field}
      required={mustChoose}
      data={mustChoose ? [{ value: "", label: "Choose a lane" }, ...names] : names}
      value={value}
      onChange={(event) => onChange?.(event.currentTarget.value)}
    />
  );
}
