import type { FastifyRequest } from "fastify";
import { authenticate, type Caller, unauthorized } from "../accounts/caller.js";
import { sha256Hex } from "../base/ids.js";
import { readContext, type Services } from "../core/context.js";

export function bearerOf(request: FastifyRequest): string | undefined {
  return /^bearer\s+(\S+)$/i.exec(request.headers.authorization ?? "")?.[1];
}

export async function callerOf(services: Services, request: FastifyRequest): Promise<Caller> {
  const key = bearerOf(request);
  if (!key) throw unauthorized("Send a key in the header `Authorization: Bearer KEY`.");
  return authenticate(readContext(services), key);
}

export function requireOperator({ settings }: Services, request: FastifyRequest): void {
  if (!settings.operatorToken)
    throw unauthorized("This route is closed until the operator sets WAKELANE_OPERATOR_TOKEN.");
  // Hashes are compared, so the time that it takes says nothing of the token.
  if (sha256Hex(bearerOf(request) ?? "") !== sha256Hex(settings.operatorToken)) {
    throw unauthorized("Send WAKELANE_OPERATOR_TOKEN in the header `Authorization: Bearer TOKEN`.");
  }
}
