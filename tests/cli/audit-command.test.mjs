import assert from "node:assert/strict";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { fixture, node, serve, servers, tempDir } from "../support/index.mjs";
import { canned, exits, json, release, tool } from "./servers.mjs";

const withWarning = { "tools/list": { tools: [tool("count stock")] } };
const withError = { "tools/list": { tools: [tool("count"), tool("count")] } };

test("--fail-on, --ignore and --expect decide the exit code", async (t) => {
  const audit = (code, answers, ...flags) =>
    exits(code, ["audit", ...flags, ...canned(t, answers).args]);
  await audit(0, withWarning);
  await audit(6, withWarning, "--fail-on", "warning");
  assert.match((await audit(6, withError)).stdout, /error +duplicate-name +tool count/);
  await audit(0, withError, "--fail-on", "never");
  await audit(0, withError, "--ignore", "duplicate-name:count");
  await audit(6, withError, "--ignore", "duplicate-name:other");
  assert.match((await audit(6, withWarning, "--expect", "tools=2")).stdout, /inventory/);
  assert.match((await audit(1, withError, "--ignore", "duplicate")).stderr, /duplicate/);
});

test("JSON has the promised members, and the output's name picks the format", async (t) => {
  const { args } = canned(t, withError);
  const report = await json(6, ["audit", ...args, "--format", "json"]);
  assert.deepEqual([report.format, report.protocolVersion], [1, "2025-11-25"]);
  const { severity, subject, message, fix } = report.findings.find(
    (it) => it.rule === "duplicate-name",
  );
  assert.deepEqual([severity, subject, Boolean(message && fix)], ["error", "tool count", true]);
  const dir = tempDir(t);
  const starts = { "a.html": "<!doctype html>", "a.md": "# Fail: audit of canned", "a.xml": "<?xml" };
  for (const [name, start] of Object.entries(starts)) {
    assert.equal((await exits(6, ["audit", ...args, "--output", join(dir, name)])).stdout, "");
    assert.ok(readFileSync(join(dir, name), "utf8").startsWith(start), name);
  }
  assert.deepEqual(readdirSync(dir), Object.keys(starts));
});

test("a wrong handshake gets a report and exit code 6", async (t) => {
  for (const initialize of [{ capabilities: {} }, "7"]) {
    const report = await json(6, ["audit", ...canned(t, { initialize }).args, "--format", "json"]);
    assert.ok(report.findings.some((it) => it.severity === "error"));
  }
});

test("a web page is not a server that was reached", async (t) => {
  const site = await serve(t, (_, response) =>
    response.writeHead(404, { "content-type": "text/html" }).end("<p>No"),
  );
  assert.match((await exits(4, ["audit", `${site}/mcp`])).stderr, /404/);
});

test("no report or snapshot holds a credential that the server echoes", async (t) => {
  const secret = "card0123456789abcdef";
  const { args } = canned(t, { "tools/list": { tools: [tool(`with ${secret}`)] } });
  const formats = ["text", "json", "markdown", "html", "junit"].map((it) => [
    "audit",
    "--format",
    it,
  ]);
  for (const command of [...formats, ["snapshot"]]) {
    const { stdout, stderr } = await exits(6, [...command, "-e", `API_KEY=${secret}`, ...args]);
    assert.ok((stdout + stderr).includes("with ") && !(stdout + stderr).includes(secret), stdout);
  }
});

test("every server of a file is audited, and one that fails spares the rest", async (t) => {
  const entry = ([command, ...args]) => ({ command, args });
  const file = join(tempDir(t), "mcp.json");
  const faulty = {
    ...entry([node, fixture("servers/canned.mjs")]),
    env: { ANSWERS: `\${ANSWERS_HERE}` },
  };
  const mcpServers = { depot: entry(servers.modern), library: entry(release(1)), faulty };
  const env = { ANSWERS_HERE: JSON.stringify(withError) };
  const audit = (code, more, ...flags) => {
    writeFileSync(
      file,
      `\ufeff// Ours.\r\n${JSON.stringify({ mcpServers: { ...mcpServers, ...more } })}`,
    );
    return exits(code, ["audit", "--config", file, "--format", "json", ...flags], { env });
  };
  const run = await audit(4, { gone: { command: "no-such-program-here" }, plugin: {} });
  const report = JSON.parse(run.stdout);
  const outcomes = report.servers.map((it) => [it.name, it.protocolVersion, Boolean(it.error)]);
  assert.deepEqual(outcomes.slice(0, 4), [
    ["depot", "2026-07-28", false],
    ["library", "2026-07-28", false],
    ["faulty", "2025-11-25", false],
    ["gone", null, true],
  ]);
  assert.equal(report.findings.find((it) => it.rule === "duplicate-name").server, "faulty");
  assert.match(run.stderr, /plugin: no command or URL/);
  assert.equal(JSON.parse((await audit(6, {}, "--server", "faulty")).stdout).name, "faulty");
  assert.match(
    (await exits(1, ["snapshot", "--config", file], { env })).stderr,
    /--server.*depot, library/,
  );
});

test("the servers of a file are audited at the same time", async (t) => {
  const waiting = [];
  // Neither is answered until both have asked.
  const origin = await serve(t, (_, response) => {
    if (waiting.push(response) >= 2)
      for (const it of waiting) it.headersSent || it.writeHead(401).end();
  });
  const file = join(tempDir(t), "mcp.json");
  writeFileSync(
    file,
    JSON.stringify({ servers: { a: { url: `${origin}/a` }, b: { url: `${origin}/b` } } }),
  );
  await exits(3, ["audit", "--config", file]);
});

test("rules are listed and explained", async () => {
  assert.match((await exits(0, ["rules"])).stdout, /ghost-tool[\s\S]*prompt-role/);
  assert.doesNotMatch((await exits(0, ["rules", "ghost-tool"])).stdout, /prompt-role/);
  await exits(1, ["rules", "no-such-rule"]);
});
