import { NativeSelect, type NativeSelectProps, TextInput } from "@mantine/core";
import { useWindowEvent } from "@mantine/hooks";
import { type ReactNode, useRef } from "react";
import { sortedByName } from "../../src/client/by-name.js";
import { useApi } from "../data/hooks.js";

interface LaneSelectProps extends Pick<NativeSelectProps, "label" | "name"> {
  value?: string;
  /** Leaves out the owner's own lane. */
  agentsOnly?: boolean;
  except?: string | null;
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

/** It never chooses by itself, as the wrong lane would be woken. With more lanes than a menu can hold, the name is typed. */
export function LaneSelect({ value, onChange, agentsOnly, except, ...field }: LaneSelectProps): ReactNode {
  const lanes = useLaneNames();
  const select = useRef<HTMLSelectElement>(null);
  useWindowEvent("reset", ({ target }) => target === select.current?.form && onChange?.(""));
  const needed = { ...field, required: true, withAsterisk: false };
  if (lanes?.isAll === false)
    return (
      <TextInput
        {...needed}
        key={value}
        defaultValue={value}
        onBlur={(event) => onChange?.(event.currentTarget.value)}
      />
    );
  const names = lanes?.names.filter((name) => name !== except && (!agentsOnly || name !== "owner")) ?? [];
  // Outside a form it switches between lanes, and "none" is no place to go.
  const isSwitch = !field.name && names.includes(value ?? "");
  return (
    <NativeSelect
      {...needed}
      ref={select}
      data={isSwitch ? names : [{ value: "", label: "Choose a lane" }, ...names]}
      value={value}
      onChange={(event) => onChange?.(event.currentTarget.value)}
    />
  );
}
