import { randomBytes } from "node:crypto";
import { readFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import fastifyStatic from "@fastify/static";
import type { FastifyInstance } from "fastify";
import { publicUrl } from "../../platform/config/settings.js";
import type { Services } from "../../platform/runtime/context.js";

/** The console exists only as built files, so this names them from `src` and from `dist` alike. */
const BUILT = new URL("../../../dist/console/", import.meta.url);

/** Every view has a URL, and each is the same page. */
const VIEWS = [
  "/",
  "/sign-in",
  "/account",
  "/lanes",
  "/lanes/*",
  "/notes",
  "/notes/*",
  "/threads/*",
  "/runs/*",
  "/later",
  "/schedules",
  "/webhooks",
  "/webhooks/*",
  "/mail",
  "/mail/*",
  "/mailboxes",
  "/approvals",
  "/approvals/*",
  "/consent/*",
];

/** The nonce is for the one style sheet that the component library writes. */
function policyWith(nonce: string): string {
  return `default-src 'none'; script-src 'self'; style-src 'self' 'nonce-${nonce}'; img-src 'self' data:; connect-src 'self'; frame-src 'self'; base-uri 'self'; form-action 'none'; frame-ancestors 'none'`;
}

export function addConsoleRoutes(app: FastifyInstance, { settings }: Services): void {
  // The assets' names change with their content.
  void app.register(fastifyStatic, {
    root: fileURLToPath(new URL("assets", BUILT)),
    prefix: "/assets/",
    immutable: true,
    maxAge: "1y",
  });

  for (const view of VIEWS) {
    app.get(view, async (_request, reply) => {
      const nonce = randomBytes(16).toString("base64");
      const base = new URL(`${publicUrl(settings)}/`).pathname;
      const page = await readFile(new URL("index.html", BUILT), "utf8");
      reply.type("text/html; charset=utf-8").headers({
        "content-security-policy": policyWith(nonce),
        "referrer-policy": "no-referrer",
        "x-content-type-options": "nosniff",
        "cache-control": "no-store",
      });
      return page.replace("<head>", () => `<head><base href="${base}"><meta name="style-nonce" content="${nonce}">`);
    });
  }
}
