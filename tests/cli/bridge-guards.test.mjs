import assert from "node:assert/strict";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { test } from "node:test";
import {
  openSocket,
  program,
  runProcess,
  serve,
  startBridge,
  startProcess,
  tempDir,
  until,
} from "../support/index.mjs";

const hosted = "https://tools.example.com";

/** The status of one request, with the headers exactly as given. */
function statusOf(bridge, path, headers, method = "GET") {
  return new Promise((resolve, reject) => {
    const done = (response) => resolve(response.destroy().statusCode);
    request(bridge.origin + path, { method, headers, agent: false }, done)
      .on("upgrade", (response, socket) => resolve(socket.destroy() && response.statusCode))
      .on("error", reject)
      .end();
  });
}

test("only the right token, Origin and Host open the socket", async (t) => {
  const marker = join(tempDir(t), "started");
  const bridge = await startBridge(t, ["--allow-origin", `${hosted}/loupe/`, "touch", marker]);
  const { host, port } = new URL(bridge.origin);
  const token = (text) => ({ "sec-websocket-protocol": `mcp-loupe, token.${text}` });
  const upgrade = (changes) => {
    const headers = {
      connection: "Upgrade",
      upgrade: "websocket",
      "sec-websocket-version": "13",
      "sec-websocket-key": Buffer.alloc(16).toString("base64"),
      host,
      origin: bridge.origin,
      ...token(bridge.token),
      ...changes,
    };
    return statusOf(bridge, "/bridge", JSON.parse(JSON.stringify(headers)));
  };
  const rebound = `rebound.example:${port}`;
  const cases = [
    [101, {}],
    [101, { origin: hosted }],
    [101, { host: `localhost:${port}`, origin: `http://localhost:${port}` }],
    [401, { "sec-websocket-protocol": undefined }],
    [401, token("")],
    [401, token(bridge.token.slice(0, -1))],
    [401, token(`${bridge.token}0`)],
    [401, token("0".repeat(bridge.token.length))],
    [403, { origin: undefined }],
    [403, { origin: "null" }],
    [403, { origin: "http://127.0.0.1:1" }],
    [403, { origin: `https://${host}` }],
    [403, { origin: `${hosted}.example.org` }],
    [403, { origin: `${hosted}:8443` }],
    [403, { origin: [hosted, hosted] }],
    [403, { host: rebound, origin: `http://${rebound}` }],
    [403, { host: "127.0.0.1:1", origin: "http://127.0.0.1:1" }],
  ];
  for (const [status, changes] of cases) {
    assert.equal(await upgrade(changes), status, JSON.stringify(changes));
  }
  assert.equal(await statusOf(bridge, "/", { host: rebound }), 403);
  assert.equal(existsSync(marker), false);
  await bridge.printed(/--allow-origin https:\/\/tools\.example\.com:8443/);

  await (await openSocket(t, bridge)).spawn(["touch", marker]).ended();
  assert.equal(existsSync(marker), true);
});

test("the page is served under a strict policy, without the token, and nothing else is", async (t) => {
  const [bridge, other] = await Promise.all([startBridge(t), startBridge(t)]);
  assert.match(bridge.stdout(), /^http:\/\/127\.0\.0\.1:\d+\/#token=[0-9a-f]{48}\n$/);
  assert.notEqual(bridge.token, other.token);
  const page = await fetch(`${bridge.origin}/?serverUrl=x`);
  const policy = page.headers.get("content-security-policy");
  assert.match(policy, /^default-src 'none'.*frame-ancestors 'none'/);
  assert.doesNotMatch(policy, /'unsafe-/);
  const html = await page.text();
  assert.ok(!html.includes(bridge.token));
  for (const [, link] of html.matchAll(/<(?:link rel|script)[^>]* (?:href|src)="(.+?)"/g)) {
    assert.equal(await statusOf(bridge, `/${link}`), 200, link);
  }
  assert.doesNotMatch(html.split("<body>")[0], /<link rel="stylesheet"|<script src/);
  assert.match(await (await fetch(`${bridge.origin}/loupe-page.js`)).text(), /export/);
  assert.equal(await statusOf(bridge, "/style/%2e%2e%2fCargo.toml"), 404);
  assert.equal(await statusOf(bridge, "/", {}, "POST"), 405);
});

test("it listens on loopback only", { skip: !existsSync("/proc/net/tcp") }, async (t) => {
  const port = Number(new URL((await startBridge(t)).origin).port);
  const hex = port.toString(16).toUpperCase().padStart(4, "0");
  const tables = ["/proc/net/tcp", "/proc/net/tcp6"]
    .filter(existsSync)
    .map((it) => readFileSync(it));
  const listening = tables.join("").matchAll(new RegExp(`(\\w+):${hex} \\w+:0000 0A`, "g"));
  assert.deepEqual(
    Array.from(listening, ([, address]) => address),
    ["0100007F"],
  );
});

test("a hosted page starts only the named command, and is not told its environment", async (t) => {
  const argv = ["sh", "-c", "echo $KEY"];
  const bridge = await startBridge(t, [
    "--allow-origin",
    hosted,
    "-e",
    "KEY=sesame",
    "--",
    ...argv,
  ]);
  const socket = await openSocket(t, bridge, hosted);
  assert.equal(socket.welcome.commands_allowed, false);
  assert.doesNotMatch(JSON.stringify(socket.welcome), /sesame/);

  const named = socket.welcome.servers[0].target.address.command;
  const allowed = socket.spawn(named);
  await allowed.ended();
  assert.equal(allowed.text(), "sesame\n");

  for (const change of [
    { argv: ["true"] },
    { argv: [...argv, "more"] },
    { cwd: tempDir(t) },
    { clean_env: true },
    { env: [...named.env, ["ENV", "x"]] },
    { env: [["KEY", "sesame"]] },
  ]) {
    const { Failed } = await socket.spawn({ ...named, ...change }).ended();
    assert.equal(Failed.cause, "Refused");
    assert.match(Failed.message, /--allow-commands/);
  }

  const own = (await openSocket(t, bridge)).welcome;
  assert.equal(own.commands_allowed, true);
  assert.deepEqual(own.servers[0].target.address.command.env, [["KEY", "sesame"]]);
});

test("--allow-commands lets a hosted page start any command", async (t) => {
  const bridge = await startBridge(t, ["--allow-origin", hosted, "--allow-commands"]);
  const ending = await (await openSocket(t, bridge, hosted)).spawn(["true"]).ended();
  assert.equal(ending.Exited.code, 0);
});

test("a header from the configuration file goes only to its own server", async (t) => {
  const echo = (request, response) => response.end(request.headers["x-key"]);
  const [home, elsewhere] = [await serve(t, echo), await serve(t, echo)];
  const file = join(tempDir(t), "servers.json");
  const entry = (key) => ({ type: "http", url: `${home}/mcp`, headers: { "X-Key": key } });
  writeFileSync(file, JSON.stringify({ mcpServers: { a: entry("sesame"), b: entry("barley") } }));
  const bridge = await startBridge(t, ["--allow-origin", hosted, "--config", file]);
  const socket = await openSocket(t, bridge, hosted);
  const { servers, open } = socket.welcome;
  assert.deepEqual([servers.map(({ name }) => name), open], [["a", "b"], null]);
  assert.doesNotMatch(JSON.stringify(servers), /sesame|barley/);

  const sent = async (url, server) => {
    const stream = socket.http(url, { headers: server.target.address.url.headers });
    await stream.ended();
    return stream.text();
  };
  assert.equal(await sent(home, servers[0]), "sesame");
  assert.equal(await sent(home, servers[1]), "barley");
  assert.match(await sent(elsewhere, servers[0]), /kept by the bridge/);
});

test("the relay does not carry an upgrade, nor a public server's URL to this machine", async (t) => {
  let requests = 0;
  const origin = await serve(t, (_, response) => response.end(String(++requests)));
  const socket = await openSocket(t, await startBridge(t));
  for (const stream of [
    socket.http(origin, { headers: [["Upgrade", "websocket"]] }),
    socket.http(origin, { public_only: true }),
    socket.http(origin.replace("127.0.0.1", "localhost"), { public_only: true }),
  ]) {
    assert.equal((await stream.ended()).Failed.cause, "Refused");
  }
  assert.equal(requests, 0);
});

test("a damaged message closes that socket and no other", async (t) => {
  const bridge = await startBridge(t);
  const [bad, good] = [await openSocket(t, bridge), await openSocket(t, bridge)];
  bad.sendRaw(Buffer.from([17, 0, 0]));
  await bad.closed;
  assert.equal((await good.spawn(["true"]).ended()).Exited.code, 0);
});

test("the port comes from --port, then the environment, then the first free from 6274", async (t) => {
  const taken = new URL(await serve(t, () => {})).port;
  const start = (args, env) => runProcess([program("stdio-bridge"), "--no-open", ...args], { env });
  for (const [args, env] of [
    [["--port", taken], { CLIENT_PORT: "0" }],
    [[], { CLIENT_PORT: taken, SERVER_PORT: "0" }],
    [[], { SERVER_PORT: taken }],
  ]) {
    const { code, stderr } = await start(args, env);
    assert.equal(code, 1);
    assert.match(stderr, new RegExp(`cannot listen on port ${taken}.*--port 0`));
  }
  assert.match((await start([], { CLIENT_PORT: "web" })).stderr, /CLIENT_PORT is "web"/);

  const byDefault = async () =>
    Number((await startProcess(t, [program("stdio-bridge"), "--no-open"]).printed(/:(\d+)\//))[1]);
  const ports = [await byDefault(), await byDefault()];
  assert.ok(
    ports[0] !== ports[1] && ports.every((port) => port >= 6274 && port < 6374),
    `${ports}`,
  );
});

test("it opens a browser unless told not to", { skip: process.platform !== "linux" }, async (t) => {
  const dir = tempDir(t);
  const opened = join(dir, "opened");
  writeFileSync(join(dir, "xdg-open"), `#!/bin/sh\necho "$1" >> ${opened}\n`, { mode: 0o755 });
  const start = async (args, env) => {
    const argv = [program("stdio-bridge"), "--port", "0", ...args];
    const [url] = await startProcess(t, argv, { env: { PATH: dir, ...env } }).printed(/http\S+\n/);
    // It serves only once it has dealt with the browser.
    await fetch(url);
    return url;
  };
  await start(["--no-open"]);
  await start([], { MCP_AUTO_OPEN_ENABLED: "false" });
  const url = await start([], { MCP_AUTO_OPEN_ENABLED: "true" });
  // Other users can list the browser's command line, so it has a code that works once.
  const given = (await until(() => existsSync(opened) && readFileSync(opened, "utf8"))).trim();
  assert.ok(!given.includes(url.trim().split("=")[1]) && !given.includes("\n"), given);
  const follow = (address) => fetch(address, { redirect: "manual" });
  assert.equal((await follow(`${given}0`)).status, 403);
  assert.equal((await follow(given)).headers.get("location"), url.trim());
  assert.equal((await follow(given)).status, 403);
});

test("a bad flag is refused with its cause", async (t) => {
  const missing = join(tempDir(t), "missing");
  for (const [args, cause] of [
    [["--allow-origin", "*"], /one exact origin/],
    [["--allow-origin", "https://*.example.com"], /one exact origin/],
    [["--watch", missing], /cannot watch .*missing/],
    [["--config", missing], /missing: No such file/],
  ]) {
    const { code, stdout, stderr } = await runProcess([
      program("stdio-bridge"),
      "--no-open",
      ...args,
    ]);
    assert.deepEqual([code, stdout], [1, ""]);
    assert.match(stderr, cause);
  }
});
