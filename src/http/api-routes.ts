import type { FastifyInstance } from "fastify";
import type { Caller } from "../accounts/caller.js";
import { type Operation, routeOf } from "../api/operation.js";
import { operationNames, operations } from "../api/operations.js";
import type { Services } from "../core/context.js";
import { perform } from "../operations/perform.js";
import { callerOf } from "./credentials.js";
import { inputReader } from "./request-input.js";

export const API_PREFIXES = ["/v1", "/api/v1"];

declare module "fastify" {
  interface FastifyRequest {
    caller: Caller;
  }
}

export function addApiRoutes(app: FastifyInstance, services: Services): void {
  app.decorateRequest("caller");
  for (const name of operationNames) {
    const operation: Operation = operations[name];
    const { method, path } = routeOf(operation);
    const readInput = inputReader(operation);
    for (const prefix of API_PREFIXES) {
      app.route({
        method,
        url: prefix + path.replace(/\{(\w+)\}/g, ":$1"),
        // Before the body is read, so that a stranger cannot make us hold one.
        async onRequest(request) {
          request.caller = await callerOf(services, request);
        },
        async handler(request, reply) {
          const idempotencyKey = request.headers["idempotency-key"] as string | undefined;
          const output = await perform(services, {
            name,
            caller: request.caller,
            input: readInput(request),
            idempotencyKey,
          });
          reply.code(operation.status ?? 200).header("cache-control", "no-store");
          return output;
        },
      });
    }
  }
}
