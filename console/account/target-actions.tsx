import type { ReactNode } from "react";
import type { WakeTarget } from "../../src/contract/wake.js";
import { api } from "../data/api.js";
import { Act, ShownOnce } from "../parts/actions.js";
import { endSecretOf } from "../parts/shown-once.js";
import { Callout } from "../parts/status.js";

export interface Secrets {
  signing_id?: string | null;
  secret?: string | undefined;
  standard_secret?: string | undefined;
}

interface TargetActionsProps {
  target: WakeTarget;
  /** The form shows something other than what a test would call. */
  hasEdits: boolean;
  canRotate: boolean;
  onTested(outcome: ReactNode): void;
  onSecrets(secrets: Secrets): void;
}

/** What can be done with a target as it is saved. */
export function TargetActions({ target, hasEdits, canRotate, onTested, onSecrets }: TargetActionsProps): ReactNode {
  const { lane } = target;
  async function sendTest(): Promise<void> {
    const { error, http_status, duration_ms } = await api.testWakeTarget({ lane });
    onTested(
      <Callout tone={error ? "bad" : "good"}>
        {error ?? `The test was delivered: ${http_status} in ${duration_ms} ms.`}
      </Callout>,
    );
  }
  return (
    <>
      <Act size="sm" disabled={hasEdits} does={sendTest}>
        Send a test
      </Act>
      {canRotate && (
        <Act
          size="sm"
          confirm={`The endpoint of ${lane} must get the new secret. Only the Standard Webhooks signature keeps the old one, for 24 hours.`}
          does={() => api.rotateWakeSecret({ lane }).then(onSecrets)}
        >
          Rotate secret
        </Act>
      )}
      <Act
        size="sm"
        confirm={`${lane} will no longer be woken. Its handoffs wait in its inbox.`}
        does={() => api.deleteWakeTarget({ lane }).then(() => onSecrets({}))}
      >
        Remove target
      </Act>
    </>
  );
}

/** A form of the secret that did not come anew has been replaced all the same. */
export function endReplacedSecrets(lane: string, secrets: Secrets): void {
  for (const form of ["secret", "standard_secret"] as const) if (!secrets[form]) endSecretOf(`${form} of ${lane}`);
}

export function NewSecrets({ lane, signing_id, secret, standard_secret }: Secrets & { lane: string }): ReactNode {
  const isInUse = async (): Promise<boolean> => (await api.getWakeTarget({ lane })).signing_id === signing_id;
  return (
    <>
      {secret && (
        <ShownOnce
          what={`This is the secret for the endpoint of ${lane}.`}
          value={secret}
          of={`secret of ${lane}`}
          isInUse={isInUse}
        />
      )}
      {standard_secret && (
        <ShownOnce
          what={`This is the secret of ${lane} as Standard Webhooks libraries take it.`}
          value={standard_secret}
          of={`standard_secret of ${lane}`}
          isInUse={isInUse}
        />
      )}
    </>
  );
}
