import { Validator } from "@seriousme/openapi-schema-validator";
import { expect } from "vitest";
import { operationNames } from "../../src/contract/operations.js";
import { sql } from "../../src/platform/store/sql.js";
import { inStore } from "../support/store.js";
import { DAY, startWorld, test } from "../support/world.js";

const VALID = { to: "owner", summary: "Fine" };

test("bad input gets a 4xx that names the field and its limit, and changes nothing", async () => {
  const { http, owner } = await startWorld();
  for (const [request, body, message] of [
    ["POST /v1/handoffs", {}, "to is required; summary is required."],
    ["POST /v1/handoffs", { ...VALID, summary: "x".repeat(281) }, "summary must be at most 280 characters."],
    ["POST /v1/handoffs", { ...VALID, summary: "two\nlines" }, "summary must be one line."],
    ["POST /v1/handoffs", { ...VALID, summary: "  " }, "summary must not be empty."],
    ["POST /v1/handoffs", { ...VALID, body: "é".repeat(131_073) }, "body must be at most 256 KiB"],
    ["POST /v1/handoffs", { ...VALID, body: 7 }, "body must be a JSON string."],
    [
      "POST /v1/handoffs",
      { ...VALID, threadId: "x" },
      "threadId is not a field here (the fields are to, summary, body, thread_id, files, about, deliver_at).",
    ],
    ["POST /v1/handoffs", "[]", "must be a JSON object"],
    ["POST /v1/handoffs", '{"to": "owner",}', "not valid JSON at position 15"],
    ["POST /v1/handoffs", `{"to": ${"[".repeat(500_000)}${"]".repeat(500_000)}}`, "to must be a JSON string"],
    ["POST /v1/handoffs", Buffer.from('{"to":"owner","summary":"caf\xe9"}', "latin1"), "UTF-8"],
    ["POST /v1/lanes", { name: "two words" }, "name must be 1 to 64 of a-z"],
    ["PUT /v1/lanes/owner/wake", { url: "example.com" }, "url must be a full URL"],
    ["PUT /v1/lanes/owner/wake", { url: "https://a.test", kind: "pigeon" }, "kind must be webhook"],
    [
      "PUT /v1/lanes/owner/wake",
      { url: "https://a.test", quiet_seconds: -1 },
      "quiet_seconds must be a whole number from 0 to 86400.",
    ],
    ["PATCH /v1/account", { overage: "yes" }, "overage must be true or false."],
    ["GET /v1/handoffs?limit=201", undefined, "limit must be a whole number from 1 to 200."],
    ["GET /v1/handoffs?limit=many", undefined, "limit must be a whole number from 1 to 200."],
    ["GET /v1/handoffs?limit=1&limit=2", undefined, "limit must be given only once."],
    ["GET /v1/handoffs?cursor=abc", undefined, "cursor must be the next_cursor"],
    ["GET /v1/handoffs?status=done", undefined, "status must be open or closed."],
    ["GET /v1/handoffs/%zz", undefined, "malformed"],
  ] as [string, unknown, string][]) {
    const [method, path] = request.split(" ") as [string, string];
    const { status, json } = await http(method, path, { body });
    expect([status, json], request).toEqual([
      400,
      { error: { code: "invalid_request", message: expect.stringContaining(message) } },
    ]);
  }
  expect((await owner.listNotes()).data).toEqual([]);
});

test("the largest summary and body are taken, however they are escaped; a request past 2 MiB is not", async () => {
  const { http } = await startWorld();
  const largest = { to: "owner", summary: "🙂".repeat(280), body: "\u0001".repeat(262_144) };
  expect(await http("POST", "/v1/handoffs", { body: largest })).toMatchObject({ status: 201, json: largest });
  expect(await http("POST", "/v1/handoffs", { body: " ".repeat(2 ** 21 + 1) })).toMatchObject({
    status: 413,
    json: { error: { code: "request_too_large", message: expect.stringContaining("2 MiB") } },
  });
});

test("JSON is read under any content type, with a byte order mark, with nulls, and as no body at all", async () => {
  const { http } = await startWorld();
  const body = Buffer.from(`\uFEFF${JSON.stringify({ ...VALID, body: null, thread_id: null })}\r\n`);
  for (const type of [
    undefined,
    "application/x-www-form-urlencoded",
    "text/plain",
    "Application/JSON; charset=UTF-8",
  ]) {
    const headers = type ? { "content-type": type } : {};
    const sent = await http("POST", "/api/v1/handoffs", { body, headers });
    expect(sent.status, type).toBe(201);
    expect((await http("POST", `/v1/handoffs/${sent.json.id}/close`, { headers })).status, type).toBe(200);
  }
  expect((await http("GET", "/v1/handoffs/?status=CLOSED&cursor=&limit=3")).json.data).toHaveLength(3);
});

test("NUL and lone surrogates become U+FFFD", async () => {
  const { owner, http } = await startWorld();
  const { id } = await owner.sendHandoff({ to: "owner", summary: "a\0b", body: "c\ud83dd" });
  expect(await owner.getHandoff({ id })).toMatchObject({ summary: "a\uFFFDb", body: "c\uFFFDd" });
  expect((await http("GET", "/v1/handoffs/%00")).status).toBe(404);
});

test("a missing or unknown key gets 401, and an unknown route 404, in the usual shape", async () => {
  const { http, owner } = await startWorld();
  for (const key of ["", "wlk_unknown"]) {
    const { status, headers, json } = await http("GET", "/v1/usage", { key });
    expect([status, headers.get("www-authenticate"), json.error.code]).toEqual([401, "Bearer", "unauthorized"]);
  }
  expect((await http("GET", "/v1/usage", { headers: { authorization: `bearer  ${owner.key}` } })).status).toBe(200);
  expect(await http("GET", "/v1/nothing")).toMatchObject({ status: 404, json: { error: { code: "not_found" } } });
  expect((await http("POST", "/v1/lanes/a/wake")).json.error.message).toContain("takes GET, PUT, DELETE");
  expect(await http("GET", "/healthz", { key: "" })).toMatchObject({ status: 200 });
});

test("the OpenAPI document is valid and has every operation", async () => {
  const { json: document } = await (await startWorld()).http("GET", "/openapi.json", { key: "" });
  const validator = new Validator();
  expect(await validator.validate(structuredClone(document))).toEqual({ valid: true });
  expect(() => validator.resolveRefs()).not.toThrow();
  const documented = Object.values<object>(document.paths).flatMap((path) =>
    Object.values(path).map(({ operationId }) => operationId),
  );
  expect(documented.sort()).toEqual(operationNames.toSorted());
  expect(document.paths["/v1/handoffs"].post.requestBody.content["application/json"].schema.required).toEqual([
    "to",
    "summary",
  ]);
});

test("the server's own records are pruned with age, and what users wrote is not", async () => {
  const world = await startWorld();
  const lane = await world.lane("a", {});
  const { id } = await world.owner.sendHandoff({ to: "a", summary: "Kept" }, { idempotencyKey: "k" });
  await world.settle();
  await lane.closeHandoff({ id });
  const rows = () =>
    Promise.all(
      ["idempotency_keys", "events", "attempts", "notes"].map(
        async (table) => (await inStore(world.env, `SELECT 1 FROM ${table}`)).length,
      ),
    );
  await world.pass(2 * DAY);
  expect(await rows()).toEqual([0, 1, 1, 1]);
  await world.pass(30 * DAY);
  expect(await rows()).toEqual([0, 0, 1, 1]);
  await world.pass(60 * DAY);
  expect(await rows()).toEqual([0, 0, 0, 1]);
});

test("a write that fails half way is undone, and those that share its commit are not", async () => {
  const { owner, server } = await startWorld();
  const { store } = server.services;
  const pin = (text: string) =>
    sql`INSERT INTO pins (id, account_id, text, created_at) VALUES (${text}, 1, ${text}, 0)`;
  const outcomes = await Promise.allSettled([
    store.write((db) => db.run(pin("before"))),
    store.write((db) => db.run(pin("undone")).then(() => Promise.reject(new Error("half way")))),
    store.write((db) => db.run(pin("after"))),
  ]);
  expect(outcomes.map(({ status }) => status)).toEqual(["fulfilled", "rejected", "fulfilled"]);
  expect((await owner.listPins()).data.map(({ text }) => text).sort()).toEqual(["after", "before"]);
});
