import { type FastifyInstance, fastify } from "fastify";
import type { MailGate } from "../../operations/mail-gate.js";
import { publicUrl } from "../../platform/config/settings.js";
import type { Services } from "../../platform/runtime/context.js";
import { MINUTE } from "../../platform/time.js";
import { addApiRoutes } from "./api-routes.js";
import { addConsoleRoutes } from "./console-routes.js";
import { errorHandler, noSuchRoute, sendRefusal } from "./errors.js";
import { addHookRoute } from "./hook-route.js";
import { budgetBytesInFlight } from "./in-flight.js";
import { addInboundRoute } from "./inbound-route.js";
import { openApiDocument } from "./openapi.js";
import { readBody } from "./request-body.js";
import { addSignInRoutes } from "./sign-in-routes.js";

/** Room for the largest note body with every character escaped. */
const LARGEST_REQUEST_BYTES = 2 * 2 ** 20;

export function createHttpServer(services: Services, mailGate: MailGate): FastifyInstance {
  const handleError = errorHandler(services.log);
  const app = fastify({
    bodyLimit: LARGEST_REQUEST_BYTES,
    requestTimeout: 2 * MINUTE,
    // For limits by address only. Links never come from a header.
    trustProxy: ["loopback", ...services.settings.trustedProxies.map(([address, bits]) => `${address}/${bits}`)],
    frameworkErrors: handleError,
    // A request that arrives while we stop is still served, and its connection then closed.
    return503OnClosing: false,
    routerOptions: { ignoreTrailingSlash: true, maxParamLength: 1000 },
  });
  budgetBytesInFlight(app, services.clock);
  app.removeAllContentTypeParsers();
  app.addContentTypeParser("*", readBody);
  app.setErrorHandler(handleError);
  app.setNotFoundHandler((request, reply) => sendRefusal(reply, noSuchRoute(request)));

  let document: object | undefined;
  app.get("/openapi.json", async () => {
    document ??= openApiDocument(publicUrl(services.settings));
    return document;
  });
  addApiRoutes(app, services);
  addSignInRoutes(app, services);
  addConsoleRoutes(app, services);
  addInboundRoute(app, services, mailGate);
  addHookRoute(app, services);
  return app;
}
