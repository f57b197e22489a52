import { randomBytes } from "node:crypto";
import type { HookKind } from "../../contract/hooks.js";
import { invalid } from "../../platform/errors.js";
import { newSecret } from "../../platform/ids.js";

interface SecretRules {
  /** The sender makes it, and often only after it has been given the URL. */
  isSenders?: true;
  /** Catches the wrong thing pasted, which would otherwise show only as refused calls. */
  shape?: [RegExp, string];
}

const RULES: Record<HookKind, SecretRules> = {
  github: {},
  stripe: { isSenders: true, shape: [/^(?![srp]k_)\S+$/, "the endpoint's signing secret (whsec_…), not an API key"] },
  slack: { isSenders: true, shape: [/^(?!xox.-|xapp-)\S+$/, "the app's Signing Secret, not one of its tokens"] },
  sentry: { isSenders: true, shape: [/^(?!sntry._)\S+$/, "the integration's Client Secret, not a token"] },
  standard: { shape: [/^(whsec_)?(?!wh[sp]k_|whsec_)[\w+/-]{8,}={0,2}$/, "whsec_ and then the key in base64"] },
  token: { shape: [/^[!-~]{8,}$/, "at least 8 letters, digits or signs of ASCII, with no spaces"] },
};

export function isMadeBySender(kind: HookKind): boolean {
  return RULES[kind].isSenders === true;
}

export function makeSecret(kind: HookKind): string {
  return kind === "standard" ? `whsec_${randomBytes(32).toString("base64")}` : newSecret("wlh");
}

/** Takes off what comes along from a settings file or a header. A secret for GitHub can be any text, so it stays whole. */
export function secretAsPasted(kind: HookKind, pasted: string): string {
  const { shape } = RULES[kind];
  if (!shape) return pasted;
  const secret = pasted.replace(/^(["'])(.+)\1$/, "$2").replace(/^Bearer +/i, "");
  if (!shape[0].test(secret)) throw invalid(`secret must be ${shape[1]}.`);
  return secret;
}
