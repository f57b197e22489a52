import { z } from "zod";
import * as field from "./fields.js";
import { operation } from "./operation.js";

const claiming = z.strictObject({
  id: field.id,
  lease_seconds: field.optional(field.wholeNumber(0, 86_400)).describe("300 if left out. 0 gives the claim back."),
  claim_id: field.optional(field.id).describe("Of a claim that you hold, to renew it or give it back."),
});

const claim = z.object({ id: z.string(), claim_id: z.string(), expires_at: field.timestamp }).meta({ id: "Claim" });

export type Claiming = z.output<typeof claiming>;
export type Claim = z.output<typeof claim>;

export const claimOperations = {
  claimHandoff: operation({
    route: "POST /handoffs/{id}/claim",
    summary: "Take a handoff for a while, so that no other run of your lane works on it.",
    access: "any",
    input: claiming,
    output: claim,
  }),
  claimDelivery: operation({
    route: "POST /deliveries/{id}/claim",
    summary: "Take a mail for a while, so that no other run of your lane works on it.",
    access: "any",
    input: claiming,
    output: claim,
  }),
};
