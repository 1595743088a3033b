// A configuration file means to Loupe what it means to its own client.
import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { test } from "node:test";
import { DEFAULT_INHERITED_ENV_VARS } from "@modelcontextprotocol/client/stdio";
import { httpDesk } from "../servers/desk-support.mjs";
import {
  fixture,
  node,
  openSocket,
  serve,
  startBridge,
  startEverything,
  tempDir,
} from "../support/index.mjs";
import { exits, json } from "./servers.mjs";

const script = fixture("servers/canned.mjs");
const entry = (args = [], more = {}) => ({ command: node, args: [script, ...args], ...more });

/** A folder with these files, and the flags that name the first. */
function project(t, files) {
  const folder = tempDir(t);
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    const text = typeof content === "string" ? content : JSON.stringify(content);
    writeFileSync(join(folder, name), text);
  }
  return { folder, config: ["--config", join(folder, Object.keys(files)[0])] };
}

/** The arguments, folder and environment that the server finds itself with. */
const started = (args, env) => json(0, ["call", "--method", "canned/process", ...args], { env });
const list = (code, args, env) => exits(code, ["call", "--method", "tools/list", ...args], { env });

test("a variable that the entry sets is left in its arguments, unless its client fills it", async (t) => {
  const s = entry(["Authorization:${AUTH_HEADER}"], { env: { AUTH_HEADER: "Bearer sesame" } });
  for (const [file, outside, expected] of [
    ["claude_desktop_config.json", { AUTH_HEADER: "outer" }, "${AUTH_HEADER}"],
    [".mcp.json", {}, "${AUTH_HEADER}"],
    [".mcp.json", { AUTH_HEADER: "outer" }, "outer"],
  ]) {
    const { argv, env } = await started(
      project(t, { [file]: { mcpServers: { s } } }).config,
      outside,
    );
    assert.deepEqual([argv, env.AUTH_HEADER], [[`Authorization:${expected}`], "Bearer sesame"]);
  }
});

test("VS Code's servers start in the workspace, with its variables", async (t) => {
  const args = ["${workspaceFolderBasename}${/}a${pathSeparator}b", "~/c"];
  const servers = { usual: entry(args), below: entry([], { cwd: "sub" }) };
  const { folder, config } = project(t, { ".vscode/mcp.json": { servers }, "sub/a": "" });
  const { cwd, argv } = await started([...config, "--server", "usual"], { HOME: "/home/ann" });
  assert.deepEqual([cwd, argv], [folder, [`${basename(folder)}/a/b`, "/home/ann/c"]]);
  const roundabout = ["--config", `${folder}/sub/../.vscode/mcp.json`];
  assert.deepEqual((await started([...roundabout, "--server", "usual"])).argv[0], argv[0]);
  assert.equal((await started([...config, "--server", "below"])).cwd, join(folder, "sub"));
});

test("VS Code's http falls back to SSE, and Claude Code's does not", async (t) => {
  const s = { type: "http", url: (await startEverything(t, "sse")).url };
  const { stdout } = await list(0, project(t, { ".vscode/mcp.json": { servers: { s } } }).config);
  assert.match(stdout, /"echo"/);
  await list(4, project(t, { ".mcp.json": { mcpServers: { s } } }).config);
});

test("Gemini's $NAME is expanded in headers and arguments", async (t) => {
  const server = await httpDesk(t);
  const remote = { url: server.url, headers: { Authorization: "Bearer $DESK_TOKEN" } };
  const mcpServers = { remote, local: entry(["--key=$DESK_TOKEN"]) };
  const { config } = project(t, { ".gemini/settings.json": { mcpServers } });
  const env = { DESK_TOKEN: "sesame" };
  await list(0, [...config, "--server", "remote"], env);
  assert.equal(server.requests()[0].headers.authorization, "Bearer sesame");
  assert.deepEqual((await started([...config, "--server", "local"], env)).argv, ["--key=sesame"]);
});

test("settings that are not used are named, with flags that exist", async (t) => {
  const oauth = { clientId: "a", clientSecret: "sesame", scopes: "b", callbackPort: 1 };
  const more = {
    oauth,
    headersHelper: "sign",
    timeout: 1,
    startup_timeout_sec: 1,
    oauth_resource: "r",
  };
  const { config } = project(t, { ".mcp.json": { url: (await httpDesk(t)).url, ...more } });
  const { stderr } = await list(0, config);
  assert.match(
    stderr,
    /oauth\.clientId is not used.*--client-id\n[\s\S]*headersHelper is not used.*--header\n/,
  );
  assert.doesNotMatch(stderr, /sesame/);
  const help = (await exits(0, ["call", "--help"])).stdout;
  for (const [flag] of stderr.matchAll(/--[a-z-]+/g)) assert.ok(help.includes(flag), flag);
});

test("npx asks the registry of a server.json for its package", async (t) => {
  const asked = [];
  const registryBaseUrl = await serve(t, (request, response) => {
    asked.push(request.url);
    response.writeHead(404).end("{}");
  });
  const packages = [
    { registryType: "npm", identifier: "shelf", version: "1.0.0", registryBaseUrl },
  ];
  const { folder, config } = project(t, { "server.json": { name: "com.example/shelf", packages } });
  // Were the flag lost, the name would still not leave this machine.
  await list(4, config, {
    npm_config_cache: folder,
    npm_config_registry: `${registryBaseUrl}/usual/`,
  });
  assert.ok(asked.includes("/shelf"), asked.join());
});

const withEnvFile = (t, content, s = entry()) =>
  project(t, {
    ".cursor/mcp.json": { mcpServers: { s: { envFile: "${workspaceFolder}${/}.env", ...s } } },
    ".env": content,
  });

test("envFile is read, and the entry and -e win over it", async (t) => {
  const text =
    '\uFEFF# keys\r\nexport A="a # b"\r\nB=file\r\nC=file\r\nD=${HOME} # as is\r\nsource x\r\n';
  const s = entry(["${A}", "${HOME}"], { envFile: ".env", env: { B: "entry" } });
  const { config } = withEnvFile(t, text, s);
  const { env, argv } = await started([...config, "-e", "C=flag"], { HOME: "/home/ann" });
  assert.deepEqual([env.A, env.B, env.C, env.D], ["a # b", "entry", "flag", "${HOME}"]);
  assert.deepEqual(argv, ["${A}", "/home/ann"]);
  assert.match((await list(0, config)).stderr, /\.env: line 6 is not NAME=value/);
});

test("an envFile that cannot be read stops its server, and is not quoted", async (t) => {
  const broken = await list(1, withEnvFile(t, 'A=1\nKEY="sesame').config);
  assert.match(broken.stderr, /envFile \S+\.env: line 2 opens a quote/);
  assert.doesNotMatch(broken.stderr, /sesame/);
  const missing = await list(1, withEnvFile(t, "", entry([], { envFile: "gone" })).config);
  assert.match(missing.stderr, /envFile \S+gone: No such file/);
});

test("the values of an envFile reach neither a report nor a hosted page", async (t) => {
  const secret = "open-sesame-4711";
  const tools = [{ name: "t", description: `Uses ${secret}`, inputSchema: { type: "object" } }];
  const s = entry([], { env: { ANSWERS: JSON.stringify({ "tools/list": { tools } }) } });
  const { config } = withEnvFile(t, `SHOP_TOKEN=${secret}\nOTHER_KEY='\${x}${secret}'`, s);
  const { stdout } = await exits(6, ["audit", "--format", "json", ...config]);
  assert.match(stdout, /credential-leak/);
  assert.doesNotMatch(stdout, /sesame/);

  const hosted = "https://loupe.example";
  const bridge = await startBridge(t, ["--allow-origin", hosted, ...config]);
  const welcome = JSON.stringify((await openSocket(t, bridge, hosted)).welcome);
  assert.match(welcome, /SHOP_TOKEN/);
  assert.doesNotMatch(welcome, /sesame/);
});

test("--clean-env passes on what the official client does, and the server's own", async (t) => {
  const outside = {
    ...Object.fromEntries(DEFAULT_INHERITED_ENV_VARS.map((it) => [it, "x"])),
    STRAY: "1",
  };
  const { env } = await started(["--clean-env", "-e", "OWN=1", node, script], outside);
  // macOS adds one of its own to every process.
  const names = Object.keys(env).filter((name) => !name.startsWith("__CF"));
  assert.deepEqual(names.sort(), [...DEFAULT_INHERITED_ENV_VARS, "OWN"].sort());

  const toml = `[mcp_servers.s]\ncommand = '${node}'\nargs = ['${script}']\nenv_vars = ['WANTED', 'UNSET']`;
  const { config } = project(t, { "config.toml": toml });
  const codex = await started(["--clean-env", ...config], {
    STRAY: "1",
    WANTED: "2",
    TERM: "() { :; }",
  });
  assert.deepEqual(
    ["STRAY", "WANTED", "UNSET", "TERM"].filter((it) => it in codex.env),
    ["WANTED"],
  );
});

test("the bridge starts its command clean, and its own page may choose otherwise", async (t) => {
  const argv = ["sh", "-c", "echo [$STRAY]"];
  const bridge = await startBridge(t, ["--clean-env", "--", ...argv], { env: { STRAY: "1" } });
  const socket = await openSocket(t, bridge);
  const named = socket.welcome.servers[0].target.address.command;
  for (const [launch, expected] of [
    [named, "[]\n"],
    [{ ...named, clean_env: false }, "[1]\n"],
  ]) {
    const stream = socket.spawn(launch);
    await stream.ended();
    assert.equal(stream.text(), expected);
  }
});
