import { Checkbox, Stack } from "@mantine/core";
import type { ReactNode } from "react";
import { useApi } from "../data/hooks.js";
import { Muted } from "./layout.js";
import { Loaded } from "./loading.js";

interface AddressChoiceProps {
  lane: string;
  value: string[];
  onChange(addresses: string[]): void;
}

/** Which of a lane's addresses an app may reach. */
export function AddressChoice({ lane, value, onChange }: AddressChoiceProps): ReactNode {
  const found = useApi("listAddresses", { lane, limit: 200 });
  return (
    <Loaded query={found}>
      {({ data }) =>
        data.length === 0 ? (
          <Muted>This lane has no mail address yet.</Muted>
        ) : (
          <Checkbox.Group label="Addresses that it may use" value={value} onChange={onChange}>
            <Stack gap={6} mt={6}>
              {data.map(({ address }) => (
                <Checkbox key={address} value={address} label={address} className="written" />
              ))}
            </Stack>
          </Checkbox.Group>
        )
      }
    </Loaded>
  );
}
