import { Button, Code, CopyButton, Group } from "@mantine/core";
import type { ReactNode } from "react";

export function Copyable({ value, children }: { value: string; children?: ReactNode }): ReactNode {
  return (
    <Group gap="xs">
      <Code className="select-whole written">{value}</Code>
      {/* Browsers have no clipboard over plain http, except on localhost. A tap still selects it all. */}
      {isSecureContext && (
        <CopyButton value={value}>
          {({ copied, copy }) => (
            <Button size="compact-sm" variant="default" onClick={copy}>
              {copied ? "Copied" : "Copy"}
            </Button>
          )}
        </CopyButton>
      )}
      {children}
    </Group>
  );
}
