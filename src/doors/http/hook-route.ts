import type { FastifyInstance, FastifyRequest } from "fastify";
import { codeOf, Refusal } from "../../platform/errors.js";
import type { Services } from "../../platform/runtime/context.js";
import { receiveCall } from "../hooks/receiving.js";
import { readBytes } from "./request-body.js";

/** GitHub sends up to 25 MB, and the others far less. */
const LARGEST_CALL_BYTES = 25 * 2 ** 20;
const SMALL_CALL_BYTES = 1024;

export function addHookRoute(app: FastifyInstance, services: Services): void {
  void app.register(async (scope) => {
    // The body is read only once the hook is known, and the headers have passed.
    scope.removeAllContentTypeParsers();
    scope.addContentTypeParser("*", (_request, _body, done) => done(null));

    scope.post<{ Params: { id: string } }>("/hooks/:id", { bodyLimit: LARGEST_CALL_BYTES }, async (request, reply) => {
      // One address cannot take the room of another sender, nor all senders that of callers with a key.
      request.inFlight.holder = { lane: request.ip, account: "hooks" };
      const answer = await receiveCall(services, {
        hookId: request.params.id,
        header: (name) => String(request.headers[name] ?? ""),
        isSmall: Number(request.headers["content-length"]) <= SMALL_CALL_BYTES,
        readBody: () => bodyOf(request),
      });
      return reply.send(answer);
    });
  });
}

function bodyOf(request: FastifyRequest): Promise<Buffer> {
  return new Promise((resolve, reject) =>
    readBytes(request, request.raw, (error, body) => {
      if (body) resolve(body);
      else if (codeOf(error) !== "request_too_large") reject(error);
      else reject(new Refusal(413, "request_too_large", "The call is over the limit of 25 MiB."));
    }),
  );
}
