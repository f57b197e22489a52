import type { FastifyInstance } from "fastify";
import type { Services } from "../../platform/runtime/context.js";

export function addHookRoute(_app: FastifyInstance, _services: Services): void {}
