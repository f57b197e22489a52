import { once } from "node:events";
import { request } from "node:http";
import { expect, test } from "vitest";
import { githubHeaders, startHookWorld } from "../support/hooks.js";
import { nginx, runNginx } from "../support/nginx.js";
import { freePort } from "../support/programs.js";
import { temporaryFolder } from "../support/store.js";
import { blocksOf } from "./markdown.js";

const codeIn = (wanted: string) => blocksOf("docs/hooks.md").find(({ language }) => language === wanted)?.code ?? "";

const OTHER_PATHS = [
  "/",
  "/v1/hooks",
  "/webhooks",
  "/hooks/",
  "/hooks/../v1/hooks",
  "/hooks/%2e%2e/v1/hooks",
  "/hooks/..%2fv1/hooks",
  "/hooks/hook_0/../../v1/hooks",
  "/v1/hooks/hook_0",
];

/** The page's configuration, with only its ports changed. Resolves to the port that it listens on. */
async function startNginx(upstreamPort: string) {
  const [folder, port] = [temporaryFolder(), await freePort()];
  const site = codeIn("nginx").replace(/:84[78]0/g, (documented) => `:${documented === ":8470" ? upstreamPort : port}`);
  await runNginx(folder, site);
  return port;
}

test.skipIf(!nginx)("nginx lets a signed call through, and no other path, even with the owner's key", async () => {
  const { world, owner, hook, open } = await startHookWorld();
  const port = await startNginx(new URL(world.server.url).port);
  // Not fetch, which would tidy the path before sending it.
  async function send(method: string, path: string, headers: Record<string, string>, body?: string) {
    const [response] = await once(
      request({ host: "127.0.0.1", port, method, path, headers, agent: false }).end(body),
      "response",
    );
    return [path, response.resume().statusCode, response.headers["content-type"].split(";")[0]];
  }
  const body = JSON.stringify({ log: "x".repeat(2 ** 21) });
  const key = { authorization: `Bearer ${owner.key}` };

  await send("POST", `/hooks/${hook.id}`, await githubHeaders(hook.secret, body), body);
  expect(await open()).toHaveLength(1);
  for (const path of OTHER_PATHS) expect(await send("GET", path, key)).toEqual([path, 404, "text/html"]);
  // nginx reads this as the hook's path. As it was sent, it would be a route of the API, and get 401.
  const disguised = `/v1/hooks/..%2f..%2fhooks%2f${hook.id}`;
  expect(await send("GET", disguised, {})).toEqual([disguised, 404, "application/json"]);
});

test("the tunnel's rule matches a hook's path and no other", async () => {
  const { hook } = await startHookWorld();
  const rule = new RegExp(/path: (.+)/.exec(codeIn("yaml"))?.[1] ?? "");
  const own = new URL(hook.url).pathname;

  expect([own, ...OTHER_PATHS].filter((path) => rule.test(decodeURIComponent(path)))).toEqual([own]);
});
