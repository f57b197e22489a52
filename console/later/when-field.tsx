import { TextInput, type TextInputProps } from "@mantine/core";
import type { ReactNode } from "react";
import { futureTime } from "../../src/cli/future-time.js";
import type { Fields } from "../parts/actions.js";

/** Takes what the command line takes, in the browser's time zone. */
export function WhenField(props: TextInputProps): ReactNode {
  return (
    <TextInput
      name="when"
      description="Such as 2h, 3d, 17:30, tomorrow 09:00, friday 5pm or 2027-01-05 09:00."
      autoCapitalize="none"
      autoComplete="off"
      withAsterisk={false}
      {...props}
    />
  );
}

export function whenIn(field: Fields): string | undefined {
  return field("when").trim() ? futureTime(field("when")) : undefined;
}
