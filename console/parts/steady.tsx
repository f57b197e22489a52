import { Fieldset, Stack } from "@mantine/core";
import { type ReactNode, useEffect, useRef, useState } from "react";

const SETTLES_IN_MS = 800;

/**
 * Holds a decision's buttons still for a moment after they appear or move. The page updates by itself, and a
 * click that was meant for one request must not land on the one that took its place.
 */
export function Steady({ children }: { children: ReactNode }): ReactNode {
  const box = useRef<HTMLFieldSetElement>(null);
  const [isSettled, setSettled] = useState(false);
  useEffect(() => {
    let top: number | undefined;
    let timer: ReturnType<typeof setTimeout> | undefined;
    const observer = new ResizeObserver(() => {
      const now = Math.round((box.current?.closest("article, section")?.getBoundingClientRect().top ?? 0) + scrollY);
      if (now === top) return;
      top = now;
      setSettled(false);
      clearTimeout(timer);
      timer = setTimeout(() => setSettled(true), SETTLES_IN_MS);
    });
    for (const part of document.querySelectorAll("body, section")) observer.observe(part);
    return () => {
      observer.disconnect();
      clearTimeout(timer);
    };
  }, []);
  return (
    <Fieldset
      ref={box}
      variant="unstyled"
      disabled={!isSettled}
      aria-busy={!isSettled || undefined}
      style={{ filter: isSettled ? undefined : "grayscale(1)" }}
    >
      <Stack gap="xs">{children}</Stack>
    </Fieldset>
  );
}
