// `mcp-loupe wrap` and `unwrap`, on the files of real hosts.
import assert from "node:assert/strict";
import { chmodSync, readFileSync, readdirSync, realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { courier, expected, runHost } from "../hosts/index.mjs";
import {
  fixture,
  loupe,
  node,
  program,
  servers,
  startModern,
  startServer,
  tempDir,
} from "../support/index.mjs";

const own = realpathSync(program("mcp-loupe"));
const read = (path) => readFileSync(path, "utf8");
const sample = (name) => read(fixture(`fixtures/configs/${name}`));

function config(t, text, name = "mcp.json") {
  const path = join(tempDir(t), name);
  writeFileSync(path, typeof text === "string" ? text : JSON.stringify(text, null, 2));
  return path;
}

async function run(code, command, path, ...flags) {
  const ran = await loupe([command, "--config", path, ...flags]);
  assert.equal(ran.code, code, ran.stdout + ran.stderr);
  return ran.stdout + ran.stderr;
}

/** The text of every recording under a state folder. */
const recordings = (state) =>
  readdirSync(state, { recursive: true })
    .filter((name) => name.endsWith(".jsonl"))
    .map((name) => read(join(state, name)))
    .join("");

test("a host with no PATH starts a wrapped entry, which works and is recorded", async (t) => {
  const [command, ...args] = courier("stdio");
  const path = config(t, { mcpServers: { courier: { command, args } } });
  assert.match(await run(0, "wrap", path), /^courier: wrapped\nRestart the host/);
  const entry = JSON.parse(read(path)).mcpServers.courier;
  assert.deepEqual(entry, { command: own, args: ["record", "--", command, ...args] });

  const state = tempDir(t);
  const env = { PATH: "", HOME: state, XDG_STATE_HOME: state };
  const seen = await runHost("typescript", "legacy", "stdio", [entry.command, ...entry.args], { env });
  assert.deepEqual(seen, expected);
  assert.match(recordings(state), /Shipped to Oslo/);
});

test("placeholders, the environment and the working folder still reach the server", async (t) => {
  const cwd = tempDir(t);
  const start = "import(process.env.SERVER + process.argv[2]);";
  writeFileSync(join(cwd, "start.js"), start);
  const toml = `[mcp_servers.depot]
command = '\${NODE}'
args = ['start.js', '\${ENDING}']
cwd = '${cwd}'
env = { SERVER = '${servers.modern[1].slice(0, -4)}' }
`;
  const path = config(t, toml, "config.toml");
  await run(0, "wrap", path);
  const env = { NODE: node, ENDING: ".mjs", HOME: cwd, XDG_STATE_HOME: cwd };
  const listed = await loupe(["call", "--config", path, "--method", "tools/list"], { env });
  assert.match(listed.stdout, /count_stock/, listed.stderr);
  assert.match(recordings(cwd), /count_stock/);
});

test("each host's file is wrapped once, and comes back byte for byte", async (t) => {
  for (const name of ["claude-code.json", "codex.toml", "desktop.json", "gemini.json", "zed.json"]) {
    const text = `\ufeff${sample(name).replaceAll("\n", "\r\n")}`;
    const path = config(t, text, name);
    await run(0, "wrap", path);
    const wrapped = read(path);
    assert.ok(wrapped.includes(JSON.stringify(own)), name);
    assert.match(await run(0, "wrap", path), /already wrapped\n.*was not changed/s);
    assert.equal(read(path), wrapped);
    assert.match(await run(0, "unwrap", path), /: unwrapped\n.*Restart the host/s);
    assert.equal(read(path), text);
    assert.deepEqual(readdirSync(join(path, "..")), [name]);
  }
});

test("--server takes one entry, and unwrap keeps what was edited in between", async (t) => {
  const path = config(t, sample("desktop.json"));
  await run(0, "wrap", path, "--server", "图书");
  assert.equal(read(path).split(own).length, 2);
  const edit = (text) => text.replace('"-y", ', '"-y", /* new */ "-q", ').replace("81", "82");
  writeFileSync(path, edit(read(path)));
  await run(0, "unwrap", path);
  assert.equal(read(path), edit(sample("desktop.json")));

  const broken = config(t, { mcpServers: { a: { command: own, args: ["record", "--", "s", {}] } } });
  assert.match(await run(1, "unwrap", broken), /a: cannot be unwrapped: args must be a list/);
});

test("what cannot be wrapped is named with its cause, and the file stays", async (t) => {
  const said = await run(0, "wrap", config(t, sample("desktop.json")));
  assert.match(said, /^socket: cannot be wrapped: the ws transport is not supported$/m);
  assert.match(said, /^bad-args: cannot be wrapped: args must be a list of strings$/m);
  for (const [text, flags, cause] of [
    [sample("server.json"), [], /registry's server\.json/],
    [sample("zed.json"), ["--server", "shelv"], /no server named shelv; the nearest name is shelf/],
    [sample("vscode.json"), [], /loans: cannot be wrapped: it is a URL.*nothing could be wrapped/s],
    ['{"mcpServers": {\n"a": {"command": "s"}', [], /line \d+, column \d+/],
    ['{"theme": "dark"}', [], /names no server/],
  ]) {
    const path = config(t, text);
    assert.match(await run(1, "wrap", path, ...flags), cause);
    assert.equal(read(path), text);
  }
  const locked = config(t, sample("zed.json"));
  chmodSync(locked, 0o444);
  assert.doesNotMatch(await run(1, "wrap", locked), /wrapped/);
  assert.match(await run(1, "unwrap", `${locked}.gone`), /no such file/);
});

test("a URL entry gets a line that records it, with no secret in it", async (t) => {
  const { url } = await startModern(t);
  const mcpServers = { depot: { url }, keyed: { url: `${url}?api_key=sesame-1234567` } };
  const said = await run(1, "wrap", config(t, { mcpServers }));
  assert.doesNotMatch(said, /sesame/);
  const [, port, target, advised] = said.match(/mcp-loupe record --port (\d+) (\S+)\n.*\n +(\S+)/);
  const output = join(tempDir(t), "r.jsonl");
  const recorder = await startServer(t, [own, "record", "--output", output, "--port", "0", target]);
  assert.equal(advised.replace(port, new URL(recorder.url).port), recorder.url);
  const listed = await loupe(["call", recorder.url, "--method", "tools/list"]);
  assert.match(listed.stdout, /count_stock/, listed.stderr);
});

test("splitting a command that is a whole line may hide the fault, so wrap says so", async (t) => {
  const mcpServers = { line: { command: "node server.js" }, plain: { command: "node", args: ["server.js"] } };
  const said = await run(0, "wrap", config(t, { mcpServers }));
  assert.deepEqual(said.match(/^\w+(?=: .*ENOENT)/gm), ["line"]);
});
