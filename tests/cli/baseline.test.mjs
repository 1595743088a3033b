import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { fixture, servers, startEverything, tempDir } from "../support/index.mjs";
import { canned, exits, json, release, tool } from "./servers.mjs";

async function saved(t, args) {
  const file = join(tempDir(t), "snapshot.json");
  await exits(0, ["snapshot", "--output", file, ...args]);
  return file;
}

test("server-everything gives the same bytes each time, over any transport", async (t) => {
  const called = ["echo", "get-sum", "get-structured-content"].flatMap((name) => ["--call", name]);
  const snapshot = async (server) => (await exits(0, ["snapshot", ...called, ...server])).stdout;
  const first = await snapshot(servers.everything);
  const { tools, reads, renders, calls } = JSON.parse(first);
  for (const part of [tools, reads, renders, calls]) assert.ok(Object.keys(part).length > 2);
  assert.equal(await snapshot([(await startEverything(t, "streamableHttp")).url]), first);
  assert.equal(await snapshot(servers.everything), first);
});

test("two releases differ in every class, and a breaking change exits with 6", async (t) => {
  const [old, next] = await Promise.all([saved(t, release(1)), saved(t, release(2))]);
  const { format, changes } = await json(6, ["diff", "--format", "json", old, next]);
  assert.equal(format, 1);
  assert.deepEqual(
    changes.map((it) => `${it.class} ${it.subject}`),
    [
      "breaking tool find_book",
      "breaking tool renew_loan",
      "review resource library://hours",
      "review tool find_book",
      "wording prompt remind",
      "wording tool find_book",
      "compatible server",
      "compatible tool extend_loan",
    ],
  );
  const audit = ["audit", "--format", "json", "--baseline", old];
  assert.deepEqual((await json(6, [...audit, ...release(2)])).changes, changes);
  assert.deepEqual((await json(0, [...audit, ...release(1)])).changes, []);
  assert.match(
    (await exits(6, ["diff", "--format", "markdown", old, next])).stdout,
    /- `tool renew_loan`: It is gone/,
  );
});

test("a list that breaks off shows no removal", async (t) => {
  const first = { "tools/list": { tools: [tool("a")], nextCursor: "p2" } };
  const whole = await saved(
    t,
    canned(t, { ...first, "tools/list p2": { tools: [tool("b")] } }).args,
  );
  const args = ["audit", "--format", "json", "--baseline", whole, ...canned(t, first).args];
  const { changes, incomplete } = await json(6, args);
  assert.deepEqual(changes, []);
  assert.match(incomplete.join(), /new list of tools was not read whole/);
});

test("a server that exits on the way leaves the old snapshot alone", async (t) => {
  const file = await saved(t, canned(t, { "tools/list": { tools: [tool("a")] } }).args);
  const before = readFileSync(file, "utf8");
  const { stderr } = await exits(6, ["snapshot", "--output", file, ...canned(t, { "tools/list": false }).args]);
  assert.match(stderr, /no snapshot was written.*exited/s);
  assert.equal(readFileSync(file, "utf8"), before);
});

test("settings, data and the time of day make no change", async (t) => {
  const snapshot = async (region, password, user, time) => {
    const properties = { region: { enum: ["us-east-1", "eu-west-1"], description: `It is ${time}` } };
    const server = canned(t, {
      "tools/list": { tools: [tool("postgres_query", properties)] },
      "tools/call": { content: [], structuredContent: { users: { [`${user}@example.com`]: 3 } } },
    });
    const settings = ["-e", `REGION=${region}`, "-e", `PGPASSWORD=${password}`];
    return (await exits(0, ["snapshot", "--call", "postgres_query", ...settings, ...server.args])).stdout;
  };
  const first = await snapshot("us-east-1", "postgres", "a", new Date().toISOString());
  assert.deepEqual(JSON.parse(first).calls.postgres_query.shape, { users: "object" });
  assert.equal(await snapshot("eu-west-1", "other", "b", new Date().toISOString()), first);
});

test("a damaged or newer file is refused before the server starts, and a failure keeps the old file", async (t) => {
  const clean = fixture("fixtures/snapshots/format-1.json");
  const text = readFileSync(clean, "utf8");
  const file = join(tempDir(t), "baseline.json");
  const server = canned(t);
  for (const [content, cause] of [
    [text.slice(0, 500), /baseline\.json: it is damaged.*line \d+/],
    [text.replace('"format": 1', '"format": 2'), /format 2.*update Loupe/],
  ]) {
    writeFileSync(file, content);
    assert.match((await exits(1, ["audit", "--baseline", file, ...server.args])).stderr, cause);
  }
  assert.deepEqual(server.heard(), []);
  writeFileSync(file, `\ufeff${text.replaceAll("\n", "\r\n")}`);
  await exits(4, ["snapshot", "--output", file, "no-such-program-here"]);
  assert.match((await exits(0, ["diff", clean, file])).stdout, /No changes/);
});
