import assert from "node:assert/strict";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  allGone,
  descendants,
  fixture,
  node,
  program,
  serve,
  startProcess,
  startServer,
  tempDir,
  until,
} from "../support/index.mjs";
import { exits, json } from "./servers.mjs";

const till = [node, fixture("servers/loaded.mjs")];
const KEY = "sk-live-4f9a8b7c6d5e4f3a2b1c";
const TOTAL = { "$.structuredContent.total": 99.5 };
const TICKET = { tool: "ticket", capture: { token: "$.structuredContent.token" } };
const redeem = (after) => ({ tool: "redeem", arguments: { ticket: "${token}", after } });
/** Longer than any test waits, for a run that must end by itself. */
const ENDLESS = "--duration 3000";

/** A tests file, and a server that keeps a record of its calls. */
async function setUp(t, tests, transport = "stdio") {
  const [file, record] = ["tests.json", "record"].map((name) => join(tempDir(t), name));
  writeFileSync(file, JSON.stringify({ format: 1, tests }, null, 1));
  const env = { RECORD: record, API_KEY: KEY };
  const server =
    transport === "stdio"
      ? [...Object.entries(env).flatMap((pair) => ["-e", pair.join("=")]), ...till]
      : [(await startServer(t, [...till, "--http"], { env })).url];
  const lines = () => (existsSync(record) ? readFileSync(record, "utf8").trim().split("\n") : []);
  return {
    file,
    load: (flags, format = "json") => [
      "load",
      "--file",
      file,
      "--format",
      format,
      ...flags.split(" "),
      ...server,
    ],
    heard: (name = "") => lines().filter((line) => line.startsWith(name)).length,
    mostAtOnce: () => lines().reduce((most, line) => Math.max(most, +line.split(" ")[1]), 0),
  };
}

for (const transport of ["stdio", "HTTP"]) {
  test(`counts agree with the server's record over ${transport}, and each pass has its own captures`, async (t) => {
    const tests = [TICKET, { tool: "slow", arguments: { ms: 5 } }, redeem(1e9)];
    const { load, heard, mostAtOnce } = await setUp(t, tests, transport);
    const report = await json(0, load("--concurrency 4 --duration 3"));
    assert.deepEqual([report.verdict, report.errors, report.calls], ["pass", 0, heard()]);
    assert.deepEqual(
      report.tests.map((it) => it.calls),
      tests.map((it) => heard(it.tool)),
    );
    assert.equal(
      report.timeline.reduce((sum, it) => sum + it.calls, 0),
      report.calls,
    );
    assert.ok(mostAtOnce() <= 4);
    assert.ok(report.tests[1].latencyMs.p50 >= 4);
  });

  test(`a crash ends the run over ${transport}`, async (t) => {
    const { load, heard } = await setUp(t, [{ tool: "crashing" }], transport);
    const report = await json(4, load(`--concurrency 1 ${ENDLESS}`));
    assert.deepEqual([report.verdict, report.calls - report.errors, heard()], ["fail", 19, 20]);
    assert.match(report.stopped, transport === "stdio" ? /exited with code 7/ : /No more calls/);
  });

  test(`a server that hangs ends the run over ${transport}`, async (t) => {
    const { load, heard } = await setUp(t, [{ tool: "hanging" }], transport);
    const report = await json(6, load(`--concurrency 3 --timeout 3 ${ENDLESS}`));
    assert.deepEqual([report.calls - report.errors, report.calls], [19, heard()]);
    assert.match(report.stopped, /answered no call for 3 s/);
    assert.ok(report.latencyMs.max >= 3000);
  });
}

test("every wrong answer is an error", async (t) => {
  const { load, heard } = await setUp(t, [
    { tool: "total", expect: TOTAL },
    { tool: "drifting", expect: TOTAL },
  ]);
  const report = await json(6, load("--duration 1"));
  const count = Math.floor(heard("drifting") / 3);
  const first = "$.structuredContent.total: expected 99.5, got 74.75";
  assert.deepEqual([report.verdict, report.errors], ["fail", count]);
  assert.deepEqual(
    report.tests.map((it) => it.causes),
    [[], [{ outcome: "failed", count, first }]],
  );
});

test("nothing is written unasked, and a test that is not run keeps the verdict from passing", async (t) => {
  const unset = { tool: "slow", arguments: { ms: "${NOT_SET_ANYWHERE}" } };
  const { load, heard } = await setUp(t, [
    { tool: "refund" },
    { ask: "Why?", expectTool: null },
    unset,
    { tool: "total" },
  ]);
  const report = await json(6, load("--duration 0.3"));
  assert.deepEqual(
    [report.verdict, report.errors, report.calls],
    ["incomplete", 0, heard("total")],
  );
  for (const [at, why] of [/--allow-writes/, /needs a model/, /has no value/].entries()) {
    assert.match(report.tests[at].causes[0].first, why);
  }
  for (const pace of [ENDLESS, `--rate 5 ${ENDLESS}`]) {
    const alone = await json(6, load(`--filter refund ${pace}`));
    assert.deepEqual([alone.verdict, alone.calls, alone.tests[0].skipped], ["incomplete", 0, 1]);
  }
  assert.equal(heard(), heard("total"));
  const allowed = await json(0, load("--filter refund --allow-writes --duration 0.3"));
  assert.equal(allowed.calls, heard("refund"));
});

test("a tool that loses its read-only mark is called no more", async (t) => {
  const { load, heard } = await setUp(t, [{ tool: "turning" }]);
  const report = await json(6, load(`--concurrency 1 ${ENDLESS}`));
  assert.deepEqual([report.verdict, report.calls, heard()], ["incomplete", 20, 20]);
});

test("at a rate, a stall counts against every call that was due in it", async (t) => {
  const { load, heard } = await setUp(t, [{ tool: "stalling", arguments: { ms: 1000 } }]);
  const report = await json(6, load("--rate 20 --concurrency 1 --duration 3 --max-p95 500"));
  assert.deepEqual([report.verdict, report.errors, report.calls], ["fail", 0, heard()]);
  assert.equal(report.calls + report.unsent, 60);
  // The server held up one call of the sixty.
  assert.ok(report.latencyMs.p90 > 500 && report.heldBack > 10, JSON.stringify(report));
  assert.match(report.remarks[0], /over the limit of 500 ms/);
});

test("calls that were due and never sent keep the verdict from passing", async (t) => {
  const { load, heard, mostAtOnce } = await setUp(t, [{ tool: "slow", arguments: { ms: 400 } }]);
  const report = await json(6, load("--rate 100 --concurrency 2 --duration 0.5"));
  assert.deepEqual(
    [report.verdict, report.calls, report.unsent],
    ["incomplete", heard(), 50 - heard()],
  );
  assert.ok(mostAtOnce() <= 2);
});

test("every format has the figures, keeps the server's words as text and holds no secret", async (t) => {
  const { load } = await setUp(t, [TICKET, redeem(1)]);
  const openings = {
    text: /^Fail: /,
    markdown: /^# Fail: /,
    html: /<title>Fail: /,
    junit: /"Fail: /,
    json: /"fail"/,
  };
  for (const [format, opening] of Object.entries(openings)) {
    const { stdout, stderr } = await exits(6, load("--concurrency 1 --duration 1", format));
    for (const pattern of [opening, /p99/, /refused/]) assert.match(stdout, pattern);
    for (const text of [KEY, "tk_", "\x1b"]) assert.ok(!(stdout + stderr).includes(text), stdout);
    if (format === "html") assert.ok(/<svg/.test(stdout) && !/<script|<b>\\/.test(stdout));
  }
});

test("a token is masked however many were captured before it", async (t) => {
  const { load, heard } = await setUp(t, [
    TICKET,
    redeem(300),
    { tool: "crashing", arguments: { at: 320 } },
  ]);
  const run = await exits(4, load(ENDLESS));
  assert.ok(
    heard("redeem") >= 300 && run.stdout.includes("refused") && !run.stdout.includes("tk_"),
  );
});

test("mistakes are refused before the server starts", async (t) => {
  const answers = { elicitation: [{ action: "decline" }] };
  const { load, heard, file } = await setUp(t, [{ tool: "total", answers }]);
  for (const [flags, cause] of [
    ["--duration 1", /line 4: .*--concurrency 1/],
    ["--concurrency 0", /--concurrency/],
    ["--rate NaN", /--rate/],
    ["--duration 0", /--duration/],
    [`--output ${file}`, /would replace/],
  ]) {
    assert.match((await exits(1, load(flags))).stderr, cause);
  }
  assert.equal(heard(), 0);
  const report = await json(6, load("--concurrency 1 --duration 0.2"));
  assert.match(report.tests[0].causes[0].first, /did not ask/);
});

test("a server that is not reached has its exit code and a report", async (t) => {
  const { file } = await setUp(t, [{ tool: "total" }]);
  const locked = await serve(t, (_, response) => response.writeHead(401).end());
  for (const [code, ...server] of [
    [3, locked],
    [4, node, "--eval", ""],
  ]) {
    const report = await json(code, ["load", "--file", file, "--format", "json", "--", ...server]);
    assert.deepEqual([report.verdict, report.calls, report.latencyMs], ["incomplete", 0, null]);
  }
});

test("Ctrl-C stops the server", async (t) => {
  const { load, heard } = await setUp(t, [{ tool: "total" }]);
  const run = startProcess(t, [program("mcp-loupe"), ...load(ENDLESS)]);
  await until(
    () => heard() > 20,
    () => "some calls",
  );
  const started = descendants(run.pid);
  assert.ok(started.length > 0);
  assert.equal((await run.stop("SIGINT")).code, 130);
  await allGone(started);
});
