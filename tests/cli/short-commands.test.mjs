import assert from "node:assert/strict";
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { pipeline, startProtected } from "../servers/oauth.mjs";
import {
  fixture,
  node,
  program,
  python,
  runProcess,
  serve,
  servers,
  startEverything,
  startModern,
  startProcess,
  tempDir,
} from "../support/index.mjs";
import { canned, exits, failing, json, saying, tool } from "./servers.mjs";

const ESC = "\u001b";
const declaring = (capabilities) => ({
  initialize: {
    protocolVersion: "2025-11-25",
    serverInfo: { name: "c", version: "1" },
    capabilities,
  },
});

function file(t, content) {
  const path = join(tempDir(t), "arguments.json");
  writeFileSync(path, content);
  return path;
}

test("lists an SDK server's tools, resources and prompts, a line for each", async (t) => {
  const { url } = await startModern(t);
  for (const server of [servers.modern, [url]]) {
    const lines = async (command) => (await exits(0, [command, ...server])).stdout;
    assert.match(await lines("tools"), /^count_stock +read-only +\(part\*\) +Counts how many/m);
    assert.match(await lines("prompts"), /^reorder +\(part\*\) +Drafts an order for a part\.$/m);
    const resources = await lines("resources");
    assert.match(resources, /^depot:\/\/hours +opening-hours +When the depot is open\.$/m);
    assert.match(resources, /^depot:\/\/shelves\/{aisle} +template +shelf \(aisle\*\) +What one/m);
  }
  const whole = await json(0, ["call", ...servers.everything, "--method", "tools/list"]);
  assert.deepEqual(await json(0, ["tools", ...servers.everything, "--format", "json"]), whole);
  const lists = await json(0, ["resources", "--format", "json", url]);
  assert.deepEqual(Object.keys(lists), ["resources", "resourceTemplates"]);
});

test("a line says what the tool says, and is cut only on a terminal", async (t) => {
  const long = "word ".repeat(40).trim();
  const inputSchema = {
    $ref: "#/$defs/a",
    $defs: { a: { properties: { id: {}, why: {} }, required: ["id"] } },
    anyOf: [{ required: ["why"] }, {}],
  };
  const drop = { name: "drop", description: `\n${long}\r\nMore.`, inputSchema };
  const tools = [{ ...drop, annotations: { destructiveHint: true } }, { name: `a\n${ESC}` }];
  const { args } = canned(t, { "tools/list": { tools } });
  assert.deepEqual((await exits(0, ["tools", ...args])).stdout.split("\n"), [
    `drop       destructive  (id*, why)  ${long}`,
    "a\\n\\u{1b}               ()",
    "",
  ]);
  const inTerminal = ["sh", "-c", 'stty cols 50 rows 20; exec "$@"', "sh", program("mcp-loupe")];
  const script = "import pty, sys; pty.spawn(sys.argv[1:])";
  const shown = await runProcess([python, "-c", script, ...inTerminal, "tools", ...args]);
  const [first] = shown.stdout.split("\r\n");
  assert.match(first, /^drop .*…$/);
  assert.ok(first.length <= 50, first);
});

test("JSON keeps every digit, and a list that breaks off fails", async (t) => {
  const page = '{"tools":[{"name":"a","x":[9007199254740993,1.10]}],"nextCursor":"p2"}';
  for (const [next, code] of [
    [undefined, 1],
    [page, 1],
    [false, 4],
  ]) {
    const { args } = canned(t, { "tools/list": page, "tools/list p2": next });
    const text = await exits(code, ["tools", ...args]);
    assert.equal(text.stdout, "a  ()\n");
    assert.match(text.stderr, /list of tools is incomplete/);
    const { stdout } = await exits(code, ["tools", "--format", "json", ...args]);
    assert.match(stdout, /9007199254740993,\s+1\.10/);
    assert.match(JSON.parse(stdout).incomplete, /incomplete/);
  }
});

test("an undeclared, an empty and a missing list are told apart", async (t) => {
  const server = canned(t);
  const undeclared = await exits(0, ["prompts", "-q", "--format", "json", ...server.args]);
  assert.match(undeclared.stderr, /does not declare the prompts capability/);
  assert.deepEqual(JSON.parse(undeclared.stdout), { prompts: [], declared: false });
  assert.match((await exits(0, ["tools", ...server.args])).stderr, /lists no tools/);
  const resources = (more) => [
    "resources",
    ...canned(t, { ...declaring({ resources: {} }), ...more }).args,
  ];
  const some = await exits(0, resources({ "resources/list": { resources: [{ uri: "a://b" }] } }));
  assert.equal(some.stdout, "a://b\n");
  assert.match(some.stderr, /no method resources\/templates\/list/);
  await exits(1, resources({}));
});

test("the method follows from the other flags", async (t) => {
  const count = ["--tool-name", "count_stock", "--tool-arg", "part=123"];
  for (const args of [
    ["call", ...servers.modern, ...count],
    ["call", ...count, "--", ...servers.modern],
    ["--cli", ...servers.modern, "--strict", "--", ...count],
  ]) {
    assert.deepEqual((await json(0, args)).structuredContent, { part: "123", count: 300 });
  }
  const ask = (...args) => json(0, ["call", ...servers.modern, ...args]);
  assert.match((await ask("--uri", "depot://hours")).contents[0].text, /until noon/);
  const prompt = await ask("--prompt-name", "reorder", "--prompt-args", "part=7");
  assert.equal(prompt.messages[0].content.text, "Order more of 7.");
  const server = canned(t);
  for (const [args, cause] of [
    [[], /--tool-name, --uri, --prompt-name or --method/],
    [["--tool-arg", "a=1"], /needs --tool-name/],
    [["--tool-name", "a", "--uri", "b"], /--tool-name means tools\/call and --uri means/],
  ]) {
    assert.match((await exits(1, ["call", ...server.args, ...args])).stderr, cause);
  }
  assert.deepEqual(server.heard(), []);
});

test("a mistyped name gets the nearest one, and an unlisted tool is still called", async (t) => {
  const typo = (code, ...args) => exits(code, ["call", ...servers.modern, ...args]);
  assert.match((await typo(5, "--tool-name", "count_stok")).stderr, /nearest name is count_stock/);
  assert.match((await typo(1, "--prompt-name", "reordr")).stderr, /nearest name is reorder/);
  const stderr = async (code, name, result, more) => {
    const list = { tools: [tool("find")], ...more };
    const { args } = canned(t, { "tools/list": list, "tools/call": result });
    return (await exits(code, ["call", ...args, "--tool-name", name])).stderr;
  };
  assert.equal(await stderr(0, "hidden", saying("here")), "");
  assert.match(
    await stderr(5, "fnd", failing("no")),
    /no tool named fnd; the nearest name is find/,
  );
  assert.doesNotMatch(await stderr(5, "find", failing("no")), /lists no/);
  assert.doesNotMatch(await stderr(5, "fnd", failing("no"), { nextCursor: "lost" }), /lists no/);
});

test("-H is --header, after a URL without a scheme too", async (t) => {
  const teams = new Set();
  const url = await serve(t, (request, response) => {
    teams.add(request.headers["x-team"]);
    response.writeHead(401, { "www-authenticate": "Bearer" }).end();
  });
  await exits(3, ["tools", "-H", "X-Team: blue", url]);
  await exits(3, ["snapshot", url.replace("http://", ""), "-H", "X-Team: red"]);
  assert.ok(teams.has("blue") && teams.has("red"));
});

test("a server keeps its own -H and --verbose", async () => {
  const server = [node, fixture("servers/canned.mjs")];
  const method = ["--method", "canned/process"];
  const own = ["--verbose", "-H", "127.0.0.1", "--verbos", "--file", "a", "--update"];
  const run = await exits(0, ["call", ...server, ...own, ...method]);
  assert.deepEqual(JSON.parse(run.stdout).argv, own);
  assert.match(run.stderr, /^note: --verbose goes to the server.*\nnote: -H goes.*\n$/);
  assert.equal((await exits(0, ["call", ...method, "--", ...server, ...own])).stderr, "");
  assert.doesNotMatch((await exits(0, ["audit", ...server, "--verbose"])).stderr, /^> /m);
  const ours = await exits(0, ["call", ...server, ...method, "--verbose"]);
  assert.deepEqual(JSON.parse(ours.stdout).argv, []);
  assert.match(ours.stderr, /^> .*canned\/process/m);
  assert.match((await exits(0, ["tools", ...server, "--verbose"])).stderr, /^> .*tools\/list/m);
});

test("--verbose prints what the server heard and said, masked and as text", async (t) => {
  const secret = "sk-9f8e7d6c5b4a39281706";
  for (const command of [["tools"], ["audit"], ["snapshot"], ["call", "--method", "tools/list"]]) {
    const server = canned(t, { "tools/list": { tools: [tool("a")] } });
    const env = { API_KEY: secret, BANNER: `${ESC}[2J using ${secret}\n> forged` };
    const { stderr } = await exits(0, [...command, "--verbose", ...server.args], { env });
    const sent = stderr.split("\n").filter((line) => line.startsWith("> "));
    assert.deepEqual(
      sent,
      server.heard().map((line) => `> ${line}`),
    );
    assert.match(stderr, /^< {.*"result":{"tools":/m);
    assert.match(stderr, /^< stderr: \\u{1b}\[2J using \[redacted\]$/m);
    assert.ok(!stderr.includes(secret) && !stderr.includes(ESC), stderr);
  }
});

test("--verbose shows a sign-in without its credentials", async (t) => {
  const { url, issuer } = await startProtected(t);
  const env = { LOUPE_CLIENT_ID: pipeline.id, LOUPE_CLIENT_SECRET: pipeline.secret };
  const args = ["tools", url, "--verbose", "--client-credentials", "--oauth-issuer", issuer];
  const { stderr } = await exits(0, args, { env });
  assert.match(stderr, /^< HTTP 401/m);
  assert.match(stderr, /^< HTTP 200 .*"access_token":"\[redacted\]"/m);
  assert.ok(!stderr.includes(pipeline.secret));
});

test("--verbose masks a session's id, and names each of several servers", async (t) => {
  const mcpServers = {
    old: { type: "sse", url: (await startEverything(t, "sse")).url },
    own: { command: node, args: [fixture("servers/canned.mjs")] },
  };
  const config = ["--config", file(t, JSON.stringify({ mcpServers }))];
  const args = ["audit", "--verbose", "--lists-only", "--fail-on", "never", ...config];
  const { stderr } = await exits(0, args);
  assert.match(stderr, /^old < event: \/message\?sessionId=\[redacted\]$/m);
  assert.doesNotMatch(stderr, /sessionId=\w/);
  assert.match(stderr, /^own > .*tools\/list/m);
});

test("a JSON flag reads a file or stdin, with every digit", async (t) => {
  const content = '\ufeff{\r\n  // The order\r\n  "id": 9007199254740993, "x": 1.10,\r\n}\r\n';
  const path = file(t, content);
  const params = file(t, '{"name":"find","arguments":{"id":9007199254740993,"x":1.10}}');
  for (const args of [
    ["call", "--tool-name", "find", "--tool-args-json", `@${path}`],
    ["call", "--tool-name", "find", "--tool-args-json", "@-"],
    ["call", "--method", "tools/call", "--params-json", `@${params}`],
    ["audit", "--fail-on", "never", "--call", `find=@${path}`],
    ["audit", "--fail-on", "never", "--call", "find=@-"],
  ]) {
    const server = canned(t, {
      "tools/list": { tools: [tool("find")] },
      "tools/call": saying("a"),
    });
    await exits(0, [...args, ...server.args], { input: content });
    assert.match(server.heard().join("\n"), /"arguments":{"id":9007199254740993,"x":1\.10}/);
  }
});

test("a bad JSON file is refused with its name and the cause, and a good one is spared", async (t) => {
  const server = canned(t);
  const refusal = async (...args) =>
    (await exits(1, [...args, ...server.args], { input: "{}" })).stderr;
  const call = ["call", "--tool-name", "a", "--tool-args-json"];
  for (const [content, cause] of [
    ['{\r\n"a": 1\r\n"b": 2}', /arguments\.json: line [23], column \d+: Expected comma/],
    ['{"a": NaN}', /arguments\.json: line 1/],
    [Buffer.from('{\n"a": "\xe9"}', "latin1"), /line 2 is not UTF-8/],
    ["[]", /must hold a JSON object/],
    ["", /is empty/],
    [`{"a":${"[".repeat(200)}${"]".repeat(200)}}`, /nested/],
    ["[".repeat(100_000), /nest/i],
    [" ".repeat((16 << 20) + 1), /over the limit of 16 MiB/],
  ]) {
    assert.match(await refusal(...call, `@${file(t, content)}`), cause);
  }
  assert.match(await refusal("audit", "--call", "a=@none.json"), /none\.json: No such file/);
  assert.match(await refusal(...call, "@-", "--params-json", "@-"), /stdin: only one flag/);
  const path = file(t, "{}");
  for (const args of [
    [...call, `@${path}`],
    ["audit", `--call=a=@${path}`],
    ["snapshot", `--call=a=@${path}`],
  ]) {
    assert.match(await refusal(...args, "--output", path), /is an input/);
  }
  assert.deepEqual([server.heard(), readFileSync(path, "utf8")], [[], "{}"]);
});

test("open becomes the bridge, and ends as it does", async (t) => {
  const args = ["--no-open", "--port", "0", "-H", "X-Team: blue", (await startModern(t)).url];
  const endings = [];
  for (const command of [[program("mcp-loupe"), "open"], [program("stdio-bridge")]]) {
    const bridge = startProcess(t, [...command, ...args]);
    const [, origin] = await bridge.printed(/^(http:\S+)\/#token=\w+\n/);
    assert.ok(await (await fetch(origin)).text());
    endings.push(await bridge.stop("SIGTERM"));
    await assert.rejects(fetch(origin));
  }
  assert.deepEqual(endings[0], endings[1]);
  assert.match((await exits(1, ["open", "--port", "x"])).stderr, /--port/);
});

test("open looks on PATH next, and says when the bridge is missing", async (t) => {
  const alone = join(tempDir(t), "mcp-loupe");
  copyFileSync(program("mcp-loupe"), alone);
  const open = (PATH) => runProcess([alone, "open", "--version"], { env: { PATH } });
  assert.match((await open(dirname(program("stdio-bridge")))).stdout, /^stdio-bridge \d/);
  const missing = await open(dirname(alone));
  assert.equal(missing.code, 1);
  assert.match(missing.stderr, /neither beside mcp-loupe nor on PATH/);
});
