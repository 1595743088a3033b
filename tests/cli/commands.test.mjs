// How mcp-loupe starts and stops a server's command.
import assert from "node:assert/strict";
import { copyFileSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  allGone,
  descendants,
  fixture,
  node,
  program,
  root,
  startProcess,
  tempDir,
  until,
} from "../support/index.mjs";
import { canned, exits, json } from "./servers.mjs";

const describeProcess = ["--method", "canned/process"];

test("arguments reach the server as they were given, from flags or from a file", async (t) => {
  const cwd = tempDir(t);
  mkdirSync(join(cwd, "my dir"));
  copyFileSync(fixture("servers/canned.mjs"), join(cwd, "my dir/s.mjs"));
  const argv = ["--label", "two words", "C:\\work\\app.jar", "", "$HOME;*", "it's"];
  const command = [node, "my dir/s.mjs", ...argv];
  const file = join(cwd, "mcp.json");
  writeFileSync(
    file,
    JSON.stringify({ command: node, args: command.slice(1), cwd, env: { A: "b=c" } }),
  );
  const flags = ["-e", "A=b=c", "--cwd", cwd];
  for (const args of [
    [...flags, ...command, ...describeProcess],
    [...flags, ...describeProcess, "--", ...command],
    ["--config", file, ...describeProcess],
  ]) {
    const started = await json(0, ["call", ...args]);
    assert.deepEqual([started.argv, started.cwd], [argv, cwd]);
    const { A, PATH, HOME } = started.env;
    assert.deepEqual([A, PATH, HOME], ["b=c", process.env.PATH, process.env.HOME]);
  }
});

test("a banner or glued text on stdout is marked, and the session goes on", async (t) => {
  for (const noise of ["Listening\n", "Working... "]) {
    const args = ["-e", `NOISE=${noise}`, ...canned(t).args];
    const { stdout, stderr } = await exits(0, ["call", "--method", "tools/list", ...args]);
    assert.deepEqual(JSON.parse(stdout), { tools: [] });
    assert.ok(stderr.includes(`not JSON-RPC: ${noise.trim()}`), stderr);
    const { findings } = await json(6, ["audit", "--format", "json", ...args]);
    assert.deepEqual([...new Set(findings.map((it) => it.rule))], ["stdout-pollution"]);
  }
});

test("a 2024 server that dies or stays silent on server/discover is reached anyway", async (t) => {
  const initialize = {
    protocolVersion: "2024-11-05",
    serverInfo: { name: "old", version: "1" },
    capabilities: {},
  };
  for (const reaction of [false, null]) {
    const server = canned(t, { initialize, "server/discover": reaction });
    const greeting = await json(0, ["call", "--method", "initialize", ...server.args]);
    assert.deepEqual([greeting, server.methods()[0]], [initialize, "server/discover"]);
  }
});

test("a server started through npx is gone after the call", async (t) => {
  const slow = [
    "--tool-name",
    "trigger-long-running-operation",
    "--tool-arg",
    "duration=1",
    "steps=1",
  ];
  const npx = ["npx", "--offline", "--no", "mcp-server-everything"];
  const run = startProcess(
    t,
    [program("mcp-loupe"), "call", "--method", "tools/call", ...slow, "--", ...npx],
    { cwd: root },
  );
  await run.printed(/Starting default/);
  const children = descendants(run.pid);
  assert.equal((await run.exited).code, 0, run.output());
  await allGone(children);
});

test("Ctrl-C during start-up ends a grandchild that ignores it", async (t) => {
  const deaf =
    "for (const it of ['SIGINT', 'SIGTERM']) process.on(it, () => {}); console.error('starting'); setInterval(() => {}, 1000)";
  const wrapped = ["sh", "-c", '"$@"; true', "sh", node, "-e", deaf];
  const run = startProcess(t, [program("mcp-loupe"), "call", "--method", "ping", "--", ...wrapped]);
  await run.printed(/starting/);
  const children = await until(() => descendants(run.pid).length >= 2 && descendants(run.pid));
  assert.equal((await run.stop("SIGINT")).code, 130);
  await allGone(children);
});
