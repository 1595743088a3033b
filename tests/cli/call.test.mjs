import assert from "node:assert/strict";
import { test } from "node:test";
import { node, program, serve, servers, startEverything, startModern, startProcess, until } from "../support/index.mjs";
import { canned, exits, json, tool } from "./servers.mjs";

const call = (name, ...args) => ["--method", "tools/call", "--tool-name", name, ...args];

test("calls a tool over every transport, in both eras", async (t) => {
  const sum = call("get-sum", "--tool-arg", "a=2", "b=40");
  const count = call("count_stock", "--tool-arg", "part=123");
  const [sse, http, modern] = await Promise.all([
    startEverything(t, "sse"),
    startEverything(t, "streamableHttp"),
    startModern(t),
  ]);
  for (const server of [servers.everything, [sse.url], ["--server-url", http.url]]) {
    assert.match((await json(0, ["call", ...server, ...sum])).content[0].text, /is 42/);
  }
  for (const server of [servers.modern, [modern.url]]) {
    const result = await json(0, ["--cli", ...server, ...count]);
    assert.deepEqual(result.structuredContent, { part: "123", count: 300 });
  }
});

test("reads, renders and introduces a server", async (t) => {
  const { url } = await startModern(t);
  const ask = (...args) => json(0, ["call", url, "--method", ...args]);
  assert.match(
    (await ask("resources/read", "--uri", "depot://hours")).contents[0].text,
    /until noon/,
  );
  const prompt = await ask("prompts/get", "--prompt-name", "reorder", "--prompt-args", "part=7");
  assert.equal(prompt.messages[0].content.text, "Order more of 7.");
  assert.deepEqual(Object.keys(await ask("resources/templates/list")), ["resourceTemplates"]);
  const { serverInfo, protocolVersion } = await ask("initialize");
  assert.deepEqual([serverInfo.name, protocolVersion], ["depot", "2026-07-28"]);
});

test("lists the tools that a server offers to a client with roots", async () => {
  const { tools } = await json(0, ["--cli", ...servers.everything, "--method", "tools/list"]);
  assert.ok(tools.some((it) => it.name === "get-roots-list"));
});

test("sends and prints every digit, typed by the tool's schema", async (t) => {
  const properties = { id: { type: "integer" }, zip: { type: "string" } };
  const server = canned(t, {
    "tools/list": { tools: [tool("find", properties)] },
    "tools/call": '{"content":[],"structuredContent":{"id":9007199254740993,"x":1.10}}',
  });
  const args = call(
    "find",
    "--tool-arg",
    "id=9007199254740993",
    "--tool-arg",
    "zip=10001",
    "--metadata",
    "run=7",
  );
  const { stdout } = await exits(0, ["call", ...server.args, ...args]);
  assert.equal(
    stdout,
    '{\n  "content": [],\n  "structuredContent": {\n    "id": 9007199254740993,\n    "x": 1.10\n  }\n}\n',
  );
  assert.match(server.heard().at(-1), /"arguments":{"id":9007199254740993,"zip":"10001"}/);
  assert.equal(JSON.parse(server.heard().at(-1)).params._meta.run, 7);
});

test("asks for no list that it does not need", async (t) => {
  const server = canned(t, { "tools/call": { content: [] } });
  const args = call("find", "--tool-arg", "title=Emma", "--protocol-era", "legacy");
  await exits(0, ["call", ...server.args, ...args]);
  assert.deepEqual(server.methods(), ["initialize", "notifications/initialized", "tools/call"]);
});

test("prints all pages of a list, and fails if one is missing", async (t) => {
  const first = { "tools/list": { tools: [tool("a")], nextCursor: "p2" } };
  const list = (answers) => ["call", ...canned(t, answers).args, "--method", "tools/list"];
  const whole = await json(0, list({ ...first, "tools/list p2": { tools: [tool("b")] } }));
  assert.deepEqual(whole, { tools: [tool("a"), tool("b")] });
  assert.match((await exits(1, list(first))).stderr, /No such method/);
});

test("a tool's error is printed and exits with 5", async (t) => {
  const server = canned(t, { "tools/call": { content: [], isError: true } });
  const run = await exits(5, ["--cli", ...server.args, ...call("find", "--format", "json")]);
  assert.equal(run.stdout, '{"result":{"content":[],"isError":true}}\n');
  assert.equal(JSON.parse(run.stderr).error.code, "tool_is_error");
  await exits(5, ["call", ...servers.modern, ...call("no_such_tool")]);
});

test("a silent server times out", async (t) => {
  const server = canned(t, { "tools/call": null });
  const { stderr } = await exits(1, ["call", ...server.args, ...call("find", "--timeout", "0.2")]);
  assert.match(stderr, /no answer|did not answer|timed out/i);
});

test("a server that cannot be reached exits with 4, and one that wants a sign-in with 3", async (t) => {
  const list = ["--method", "tools/list"];
  assert.match(
    (await exits(4, ["call", "no-such-program-here", ...list])).stderr,
    /no-such-program-here/,
  );
  const dying = [node, "-e", "console.error('no database'); process.exit(3)"];
  assert.match(
    (await exits(4, ["call", "--quiet", ...list, "--", ...dying])).stderr,
    /code 3[\s\S]*no database/,
  );
  const guarded = await serve(t, (_, response) =>
    response.writeHead(401, { "www-authenticate": "Bearer" }).end(),
  );
  for (const args of [["call", ...list], ["audit"], ["snapshot"]]) {
    assert.match((await exits(3, [...args, guarded])).stderr, /--sign-in/);
  }
});

test("wrong usage exits with 1 before the server starts", async (t) => {
  const server = canned(t);
  for (const [args, cause] of [
    [[], /--method/],
    [["--method", "tools/call"], /--tool-name/],
    [["--method", "resources/read"], /--uri/],
    [call("a", "--tool-args-json", "[]"), /JSON object/],
    [call("a", "--tool-args-json", "{}", "--tool-arg", "a=1"), /cannot be used with/],
    [["--method", "tools/list", "--strict"], /--strict/],
    [["--method", "tools/list", "--output", "no/such/folder/x"], /no such folder/],
  ]) {
    assert.match((await exits(1, ["--cli", ...server.args, ...args])).stderr, cause);
  }
  assert.deepEqual(server.heard(), []);
  assert.match((await exits(1, ["call", "--method", "ping"])).stderr, /name a server/);
});

test("Ctrl-C during a task tells the server to cancel it", async (t) => {
  const task = { taskId: "t", status: "working" };
  const server = canned(t, { "tools/call": { task }, "tasks/get": task, "tasks/cancel": {} });
  const params = ["--method", "tools/call", "--params-json", '{"name":"slow","task":{}}'];
  const call = startProcess(t, [program("mcp-loupe"), "call", ...params, ...server.args]);
  await until(() => server.methods().includes("tasks/get"));
  assert.equal((await call.stop("SIGINT")).code, 130);
  assert.equal(server.methods().at(-1), "tasks/cancel");
});
