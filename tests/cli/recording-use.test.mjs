// `audit --recording` and `diff --recording`, on what `record` wrote.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { describe, test } from "node:test";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { courier, eras, hosts, runHost } from "../hosts/index.mjs";
import { fixture, loupe, node, servers, startServer, tempDir } from "../support/index.mjs";
import { message, record, startRaw, startRecorder, state } from "./record-support.mjs";

const library = [node, fixture("servers/sdk-defaults.mjs"), "1"];
const release = (number) => [node, fixture("servers/releases.mjs"), number];
const FORMATS = ["text", "markdown", "html", "junit"];

async function asJson(args) {
  const run = await loupe([...args, "--format", "json"]);
  assert.equal(run.stderr, "");
  return { code: run.code, ...JSON.parse(run.stdout) };
}

const audit = (file, ...flags) => asJson(["audit", "--recording", file, ...flags]);
const faults = (findings) => findings.filter((it) => it.severity !== "info");
const rules = (findings) => findings.map((it) => it.rule).sort();

function assertClean(report) {
  const { recording, findings, incomplete, verdict, code } = report;
  assert.deepEqual([recording.hostFindings, faults(findings), incomplete], [[], [], []]);
  assert.deepEqual([verdict, code], ["pass", 0]);
}

/** Calls, tool errors and calls with no answer, by tool. */
const usage = ({ recording }) =>
  Object.fromEntries(
    recording.tools.map((it) => [it.name, [it.calls, it.toolErrors, it.unanswered]]),
  );

/** Records a hand-written host. Each step is `[method, params]`, or a line as it is. */
async function recordSteps(t, server, steps, file = join(tempDir(t), "host.jsonl")) {
  const { child, ended } = startRaw(t, record("--output", file, "--", ...server));
  const lines = createInterface({ input: child.stdout });
  for (const [id, step] of steps.entries()) {
    const [method, params] = step;
    if (typeof step === "string") child.stdin.write(`${step}\n`);
    else {
      child.stdin.write(`${message({ id, method, params })}\n`);
      await once(lines, "line");
    }
  }
  child.stdin.end();
  await ended;
  return file;
}

const clientInfo = { name: "<b>hand\u001b[31m", version: "1" };
const hello = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo };
const greeting = [["initialize", hello], message({ method: "notifications/initialized" })];
const call = (name, input) => ["tools/call", { name, arguments: input }];

describe("the official clients and servers get no finding", { concurrency: 2 }, () => {
  const runs = (transport) =>
    Object.keys(hosts).flatMap((host) => eras[transport].map((era) => [host, era]));

  for (const [host, era] of runs("stdio")) {
    test(`${host}, ${era}, over stdio`, async (t) => {
      const { env, files } = state(t);
      await runHost(host, era, "stdio", record("--", ...courier("stdio")), { env });
      const report = await audit(files().find((it) => readFileSync(it, "utf8").includes("Oslo")));
      assertClean(report);
      assert.deepEqual(usage(report), { pack: [2, 1, 0], ship: [1, 0, 0] });
      assert.deepEqual(report.recording.hosts, [`${host}-host 1.0.0`]);
      assert.deepEqual([report.server.name, report.transport], ["courier", "stdio"]);
      assert.equal(report.protocolVersion === "2026-07-28", era === "modern");
      assert.deepEqual([report.counts.tools, report.counts.prompts], [2, null]);
    });
  }

  for (const transport of ["http", "sse"]) {
    test(`all at once in one file, over ${transport}`, async (t) => {
      const recorder = await startRecorder(t, (await startServer(t, courier(transport))).url);
      const all = [...runs(transport), ["typescript", "legacy"]];
      await Promise.all(all.map(([host, era]) => runHost(host, era, transport, [recorder.url])));
      await recorder.finish();
      const [report, count] = [await audit(recorder.files()[0]), all.length];
      assertClean(report);
      assert.deepEqual(usage(report), { pack: [2 * count, count, 0], ship: [count, 0, 0] });
      assert.deepEqual(report.recording.hosts, ["python-host 1.0.0", "typescript-host 1.0.0"]);
      assert.equal(report.transport, transport);
    });
  }

  test("the first TypeScript SDK, twice over HTTP", async (t) => {
    const recorder = await startRecorder(t, (await startServer(t, [...library, "--http"])).url);
    for (const id of ["7", "8"]) {
      const client = new Client({ name: "first", version: "1" });
      await client.connect(new StreamableHTTPClientTransport(new URL(recorder.url)));
      await client.listTools();
      await client.callTool({ name: "find_book", arguments: { id } });
      await client.close();
    }
    await recorder.finish();
    const report = await audit(recorder.files()[0]);
    assertClean(report);
    assert.deepEqual(usage(report), { find_book: [2, 1, 0] });
  });

  test("server-everything, which announces changes and runs tasks", async (t) => {
    const file = join(tempDir(t), "everything.jsonl");
    const [command, ...args] = record("--output", file, "--", ...servers.everything);
    const client = new Client({ name: "first", version: "1" });
    await client.connect(new StdioClientTransport({ command, args, stderr: "ignore" }));
    await Promise.all([client.listTools(), client.listPrompts(), client.listResources()]);
    await client.callTool({ name: "get-sum", arguments: { a: 1, b: 2 } });
    const task = { name: "simulate-research-query", arguments: { topic: "bolts" } };
    await Array.fromAsync(client.experimental.tasks.callToolStream(task));
    await client.close();
    const report = await audit(file);
    assertClean(report);
    assert.deepEqual(usage(report), { "get-sum": [1, 0, 0], [task.name]: [1, 0, 0] });
    assert.ok(report.recording.tools.every((it) => it.tokens > 0));
  });
});

test("a faulty host's mistakes are its own, in every format", async (t) => {
  const file = await recordSteps(t, library, [
    ["initialize", hello],
    ["tools/list", {}],
    "starting up",
    call("find_book", { id: 7 }),
    call("library__find_book", { id: "7" }),
    call("find_book", { id: "7" }),
  ]);
  const report = await audit(file, "--fail-on", "warning");
  const expected = ["arguments", "handshake", "malformed", "unlisted-tool"].map(
    (it) => `client-${it}`,
  );
  assert.deepEqual(rules(report.recording.hostFindings), expected);
  assert.deepEqual([faults(report.findings), report.verdict, report.code], [[], "pass", 0]);
  const outcome = (rule) => report.checks.find((it) => it.rule === rule)?.outcome;
  assert.deepEqual(["output-schema", "ping"].map(outcome), ["passed", "not checked"]);

  for (const format of FORMATS) {
    const { stdout } = await loupe(["audit", "--recording", file, "--format", format]);
    for (const it of [...expected, "library", "Only what was recorded", "1 with isError"]) {
      assert.ok(stdout.includes(it), `${format} lacks ${it}:\n${stdout}`);
    }
    assert.ok(!stdout.includes("\u001b") && (format === "text" || !stdout.includes("<b>hand")));
  }
  const { recording } = await audit(file, "--ignore", "client-arguments:find_book");
  assert.deepEqual([recording.hostFindings.length, recording.hostFindingsIgnored], [3, 1]);

  const live = await asJson(["audit", "--lists-only", "--quiet", ...library]);
  assert.ok(live.checks.every((it) => !it.rule.startsWith("client-")) && !live.recording);
});

test("a host that leaves out HTTP headers is told which", async (t) => {
  const recorder = await startRecorder(t, (await startServer(t, [...library, "--http"])).url);
  const post = async (accept, members) => {
    const headers = { accept, "content-type": "application/json" };
    await (await fetch(recorder.url, { method: "POST", headers, body: message(members) })).text();
  };
  const [both, opening] = [
    "application/json, text/event-stream",
    { method: "initialize", params: hello },
  ];
  await post("application/json", { id: 1, ...opening });
  await post(both, { id: 2, ...opening });
  await post(both, { id: 3, method: "ping" });
  await recorder.finish();
  const { recording, findings } = await audit(recorder.files()[0]);
  const said = recording.hostFindings.map((it) => `${it.rule} ${it.message}`).join("\n");
  assert.match(said, /^client-header The Accept .*\nclient-header .* no Mcp-Session-Id header.$/);
  assert.deepEqual(faults(findings), []);
});

test("a server's fault fails, and what is missing is incomplete", async (t) => {
  const noisy = [
    "sh",
    "-c",
    'read line; printf "Ready. "; (echo "$line"; cat) | "$@"',
    "-",
    ...library,
  ];
  const file = await recordSteps(t, noisy, [...greeting, ["tools/list", {}]]);
  const failed = await audit(file);
  assert.deepEqual([rules(faults(failed.findings)), failed.code], [["stdout-pollution"], 6]);
  assert.equal((await audit(file, "--fail-on", "never")).code, 0);
  assert.equal((await audit(file, "--ignore", "stdout-pollution")).verdict, "pass");

  const lines = readFileSync(file, "utf8").split("\n");
  for (const [kept, why] of [
    [lines.slice(0, 2), /no answer from the server/],
    [lines.filter((it) => !it.includes("notifications/initialized")), /gaps/],
  ]) {
    writeFileSync(file, `${kept.join("\n").trim()}\n`);
    const report = await audit(file, "--ignore", "stdout-pollution");
    assert.deepEqual(
      [report.verdict, report.code, report.recording.hostFindings],
      ["incomplete", 6, []],
    );
    assert.match(report.incomplete.join(), why);
  }
});

test("bad files, and flags that need a server, are refused", async (t) => {
  const file = await recordSteps(t, library, greeting);
  const [before, other] = [readFileSync(file), join(tempDir(t), "other")];
  const refuses = async (args, why) => {
    const run = await loupe(["audit", "--recording", ...args]);
    assert.deepEqual([run.code, run.stdout], [1, ""]);
    assert.match(run.stderr, why);
  };
  for (const flags of [
    ["--call", "a"],
    ["--call-read-only"],
    ["--tests", "a"],
    ["--for", "claude"],
    library,
  ]) {
    await refuses([file, ...flags], /cannot be used with/);
  }
  await refuses([file, "--baseline", other], /diff OLD NEW --recording/);
  await refuses([file, "--output", file], /would replace/);
  assert.deepEqual(readFileSync(file), before);
  await refuses([other], /other: No such file/);
  await refuses([tempDir(t)], /it is a folder/);
  for (const [text, why] of [
    ["", /empty/],
    ["{}", /not a recording/],
    ['{"loupe":"log","format":99}\n', /newer/],
  ]) {
    writeFileSync(other, text);
    await refuses([other], why);
  }
  const output = `${other}.json`;
  assert.equal((await loupe(["audit", "--recording", file, "--output", output])).code, 6);
  const { level, incomplete } = JSON.parse(readFileSync(output, "utf8"));
  assert.equal(level, "recording");
  assert.match(JSON.stringify(incomplete), /neither listed nor called/);
});

test("diff counts the real calls that each change breaks", async (t) => {
  const [old, next] = ["1", "2"].map((it) => join(tempDir(t), `${it}.json`));
  await loupe(["snapshot", "--output", old, ...release("1")]);
  await loupe(["snapshot", "--output", next, ...release("2")]);
  const find = (shelf) => call("find_book", { title: "Emma", shelf });
  const calls = [
    find("fiction"),
    find("poetry"),
    find("poetry"),
    find("maps"),
    call("renew_loan", {}),
  ];
  const file = await recordSteps(t, release("1"), [...greeting, ...calls]);

  const report = await asJson(["diff", old, next, "--recording", file]);
  const { examples, ...counts } = report.realCalls;
  assert.deepEqual(counts, { calls: 5, broken: 3, unknown: 0, alreadyInvalid: 1, notes: [] });
  const breaking = report.changes.filter((it) => it.calls.broken > 0);
  assert.deepEqual(
    breaking.map((it) => [it.subject, it.calls.frames]),
    [
      ["tool find_book", [5, 7]],
      ["tool renew_loan", [11]],
    ],
  );
  assert.deepEqual([examples.length, report.code], [2, 6]);
  for (const format of FORMATS) {
    const { stdout } = await loupe(["diff", old, next, "--recording", file, "--format", format]);
    for (const it of [
      "This change breaks 2 of 5 real calls, in frames 5, 7.",
      "breaks 3 of 5",
      "cannot be judged",
    ]) {
      assert.ok(stdout.includes(it), `${format} lacks ${it}:\n${stdout}`);
    }
  }
  const same = await asJson(["diff", old, old, "--recording", file]);
  assert.deepEqual([same.code, same.realCalls.broken], [0, 0]);

  // A condition is only for review, until a real call shows what it refuses.
  const snapshot = JSON.parse(readFileSync(old, "utf8"));
  snapshot.tools.find((it) => it.name === "find_book").inputSchema.not = { required: ["shelf"] };
  writeFileSync(next, JSON.stringify(snapshot));
  assert.equal((await asJson(["diff", old, next])).verdict, "pass");
  const failed = await asJson(["diff", old, next, "--recording", file]);
  assert.deepEqual([failed.verdict, failed.code, failed.changes[0].calls.broken], ["fail", 6, 3]);
});
