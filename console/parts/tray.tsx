import { CloseButton, Group } from "@mantine/core";
import { type ReactNode, useEffect } from "react";
import { useLocation } from "wouter";
import { Act } from "./actions.js";
import { announce, dismissNotice, lastNotice } from "./notices.js";
import { DisplacedSecrets } from "./shown-once.js";
import { Callout } from "./status.js";
import { UnsentTexts } from "./unsent.js";

/** At the foot of the window: what must stay in view though its place on the page has gone. */
export function Tray(): ReactNode {
  useLocation();
  const notice = lastNotice.useValue();
  const isElsewhere = notice !== undefined && notice.path !== location.pathname;
  useEffect(() => {
    if (isElsewhere) dismissNotice();
  }, [isElsewhere]);
  const undo = notice?.undo;
  return (
    <div className="tray">
      {notice && !isElsewhere && (
        <Callout key={notice.id} tone={notice.tone}>
          <Group gap="xs" wrap="nowrap">
            <div style={{ flex: 1 }}>{notice.message}</div>
            {undo && (
              <Act flex="none" does={() => undo().then(() => announce("Undone."))}>
                Undo
              </Act>
            )}
            <CloseButton aria-label="Dismiss" onClick={dismissNotice} />
          </Group>
        </Callout>
      )}
      <UnsentTexts />
      <DisplacedSecrets />
    </div>
  );
}
