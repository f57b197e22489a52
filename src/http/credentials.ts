import type { FastifyRequest } from "fastify";
import { authenticate, type Caller, unauthorized } from "../accounts/caller.js";
import { readContext, type Services } from "../core/context.js";

export function bearerOf(request: FastifyRequest): string | undefined {
  return /^bearer\s+(\S+)$/i.exec(request.headers.authorization ?? "")?.[1];
}

export async function callerOf(services: Services, request: FastifyRequest): Promise<Caller> {
  const key = bearerOf(request);
  if (!key) throw unauthorized("Send a key in the header `Authorization: Bearer KEY`.");
  return authenticate(readContext(services), key);
}
