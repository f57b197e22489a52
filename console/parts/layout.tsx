import { Anchor, Group, Paper, Stack, Text, Title } from "@mantine/core";
import { useDocumentTitle } from "@mantine/hooks";
import { Fragment, type ReactNode, useId } from "react";
import { Link, useLocation } from "wouter";
import { Scope } from "./scope.js";

export function Page({ title, aside, children }: { title: string; aside?: ReactNode; children: ReactNode }): ReactNode {
  useDocumentTitle(`${title} · Wakelane`);
  return (
    <Stack gap="lg">
      <Group justify="space-between" gap="sm">
        <Title order={1} className="written">
          {title}
        </Title>
        {aside}
      </Group>
      {children}
    </Stack>
  );
}

interface SectionProps {
  title: string;
  hint?: ReactNode;
  aside?: ReactNode;
  children: ReactNode;
}

export function Section({ title, hint, aside, children }: SectionProps): ReactNode {
  const id = useId();
  return (
    <Paper component="section" aria-labelledby={id} withBorder p={{ base: "md", sm: "lg" }}>
      <Group justify="space-between" align="start" gap="xs" mb="md">
        <div>
          <Title order={2} id={id}>
            {title}
          </Title>
          {hint && <Muted>{hint}</Muted>}
        </div>
        {aside}
      </Group>
      <Stack gap="md">
        <Scope name={title.replace(/ \(\d+\)$/, "")}>{children}</Scope>
      </Stack>
    </Paper>
  );
}

export function Muted({ children }: { children: ReactNode }): ReactNode {
  return (
    <Text size="sm" c="dimmed">
      {children}
    </Text>
  );
}

/** Text from an agent or a sender. It is only ever text. */
export function Written({ children }: { children: string }): ReactNode {
  return (
    children.trim() && (
      <Text size="sm" className="written">
        {children.trimEnd()}
      </Text>
    )
  );
}

export function To({ href, children }: { href: string; children: ReactNode }): ReactNode {
  return (
    <Anchor component={Link} href={href} inherit underline="always" className="written">
      {children}
    </Anchor>
  );
}

interface TabProps {
  href: string;
  exact?: boolean;
  /** Other paths whose pages belong under this tab. */
  alsoAt?: string[];
  children: ReactNode;
}

export function Tab({ href, exact, alsoAt = [], children }: TabProps): ReactNode {
  const [path] = useLocation();
  const isCurrent = exact ? path === href : [href, ...alsoAt].some((start) => path.startsWith(start));
  return (
    <Link href={href} className="tab mantine-focus-auto" aria-current={isCurrent ? "page" : undefined}>
      {children}
    </Link>
  );
}

/** Names and values. A value that is missing leaves its line out. */
export function Facts({ of }: { of: Record<string, ReactNode> }): ReactNode {
  const present = Object.entries(of).filter(([, value]) => value);
  return (
    <dl className="facts">
      {present.map(([name, value]) => (
        <Fragment key={name}>
          <dt>{name}</dt>
          <dd className="written">{value}</dd>
        </Fragment>
      ))}
    </dl>
  );
}
