// Mistakes in framing and encoding. The time-out is a day, so a test that waited for it would not end.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { fixture, loupe, node, python, startServer, tempDir } from "../support/index.mjs";

const patient = ["--timeout", "86400"];
const greet = ["--method", "tools/call", "--tool-name", "greet"];
const FRAMING = "The server frames its messages wrongly";
const ENCODING = "The server does not write UTF-8";
const NOT_JSON = "The server's answer is not JSON";

/** The words that name the server to mcp-loupe. */
async function server(t, mistake, transport, ...flags) {
  const argv = [node, fixture("servers/handwritten.mjs"), mistake, ...flags];
  if (transport === "stdio") return ["--", ...argv];
  return [(await startServer(t, [...argv, `--${transport}`])).url];
}

/** The findings of the rules on framing, each as one text. */
async function findings(words) {
  const audit = ["audit", "--call-read-only", "--format", "json"];
  const { stdout, stderr } = await loupe([...audit, ...patient, ...words]);
  assert.ok(stdout, stderr);
  const rules = ["stdout-pollution", "invalid-jsonrpc", "no-response", "unmatched-response"];
  const found = JSON.parse(stdout).findings.filter((it) => rules.includes(it.rule));
  return found.map((it) => `${it.rule}: ${it.message} ${it.fix}`);
}

const utf8 = /not valid UTF-8\.[\s\S]*PYTHONUTF8=1/;
const utf16 = /UTF-16 in place of UTF-8\.[\s\S]*Encode messages as UTF-8/;
const nonFinite = /NaN or Infinity[\s\S]*allow_nan=False/;
const noBlankLine = /no blank line after it\.[\s\S]*End each event with a blank line/;
const noData = /without "data:"[\s\S]*Put "data: " in front/;

const fatal = [
  ["content-length", "stdio", FRAMING, /Content-Length header[\s\S]*has no headers/],
  ["pretty", "stdio", FRAMING, /over several lines\.[\s\S]*on one line/],
  ["no-newline", "stdio", FRAMING, /no newline after it\.[\s\S]*flush stdout/],
  ["escaped-newline", "stdio", FRAMING, /no newline after it/],
  ["bytes", "stdio", FRAMING, /inside quotes[\s\S]*b'…' around bytes/],
  ["twice", "stdio", FRAMING, /inside quotes[\s\S]*each message once/],
  ["data-twice", "http", FRAMING, /a second "data:"/],
  ["utf-16", "stdio", ENCODING, utf16],
  ["utf-16be", "stdio", ENCODING, utf16],
  ["gbk-backslash", "stdio", ENCODING, utf8],
  ["nan", "stdio", NOT_JSON, nonFinite],
  ["printed", "stdio", NOT_JSON, /not valid JSON\.[\s\S]*JSON\.stringify/],
  ["no-blank-line", "http", FRAMING, noBlankLine],
  ["bare-json", "http", FRAMING, noData],
  ["bare-json-event", "http", FRAMING, noData],
  ["pretty", "http", FRAMING, noData],
  ["utf-16", "http", ENCODING, utf16],
  ["infinity", "http", NOT_JSON, nonFinite],
  ["event", "json", FRAMING, /under another content type\.[\s\S]*text\/event-stream/],
  ["utf-16", "json", ENCODING, utf16],
  ["gbk-backslash", "json", ENCODING, utf8],
  ["nan", "json", NOT_JSON, nonFinite],
  ["no-blank-line", "sse", FRAMING, noBlankLine],
  ["nan", "sse", NOT_JSON, nonFinite],
];

describe("an answer that no client can read", { concurrency: 6 }, () => {
  for (const [mistake, transport, cause, says] of fatal) {
    test(`${mistake} over ${transport} is named at the handshake`, async (t) => {
      const words = await server(t, mistake, transport, "--always");
      const { code, stderr } = await loupe(["call", "-q", ...greet, ...patient, ...words]);
      assert.ok(stderr.includes(`${cause}.`), stderr);
      assert.match(stderr, says);
      assert.match(stderr, /^ {2}\| \S/m, "the bytes are shown");
      assert.equal(code, 4);
    });

    test(`${mistake} over ${transport} fails a call, and is the audit's finding`, async (t) => {
      const words = await server(t, mistake, transport);
      const { code, stderr } = await loupe(["call", "-q", ...greet, ...patient, ...words]);
      assert.match(stderr, says);
      assert.equal(code, 1);
      const found = await findings(words);
      assert.notDeepEqual(found, []);
      for (const finding of found) assert.match(finding, says);
    });
  }

  test("an endpoint event with no blank line after it", async (t) => {
    const words = await server(t, "endpoint", "sse");
    const { stderr } = await loupe(["call", ...greet, ...patient, ...words]);
    assert.match(stderr, noBlankLine);
    assert.match(stderr, /\| data: \/messages/);
  });
});

describe("an answer that can be read all the same", { concurrency: 4 }, () => {
  const bom = /byte-order mark in front of a message\.[\s\S]*utf-8-sig/;
  for (const [mistake, transport, says] of [
    ["gbk", "stdio", utf8],
    ["gbk", "http", utf8],
    ["bom", "stdio", bom],
    ["bom", "json", bom],
  ]) {
    test(`${mistake} over ${transport} gets one warning, and the fix`, async (t) => {
      const words = await server(t, mistake, transport, "--always");
      const { code, stdout, stderr } = await loupe(["call", ...greet, ...words]);
      assert.deepEqual([code, JSON.parse(stdout).content[0].text], [0, "Done"]);
      assert.match(stderr, says);
      assert.equal(stderr.match(/^warning:/gm).length, 1, stderr);
      const found = await findings(words);
      assert.notDeepEqual(found, []);
      for (const finding of found) assert.match(finding, says);
    });
  }

  test("logs on stdout that look like these mistakes are only logs", async (t) => {
    const words = await server(t, "logs", "stdio", "--always");
    const { code, stderr } = await loupe(["call", ...greet, ...words]);
    assert.equal(code, 0, stderr);
    assert.doesNotMatch(stderr, /The server sent/);
    const found = await findings(words);
    assert.notDeepEqual(found, []);
    for (const finding of found) assert.match(finding, /^stdout-pollution: .*Write logs to stderr/);
  });
});

test("waiting for headers on stdin is among the causes of silence", async (t) => {
  const words = await server(t, "reads-headers", "stdio");
  const { stderr } = await loupe(["call", ...greet, "--connect-timeout", "400", ...words]);
  assert.match(stderr, /The server does not answer\.[\s\S]*may wait for a Content-Length header/);
});

test("Python's own GBK is named, and the fix that is given works", async () => {
  const script = `
import json, sys
for line in sys.stdin:
    if "id" in (request := json.loads(line)):
        result = {"protocolVersion": "2025-11-25", "capabilities": {}, "tools": [{"name": "订单"}]}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}, ensure_ascii=False), flush=True)`;
  const list = (code) =>
    loupe([
      "call",
      "--method",
      "tools/list",
      "-e",
      "PYTHONIOENCODING=gbk",
      "--",
      python,
      "-c",
      code,
    ]);
  const [, fix] = (await list(script)).stderr.match(/not valid UTF-8.* call (sys\.stdout.*?);/);
  const { stdout, stderr } = await list(`import sys\n${fix}${script}`);
  assert.deepEqual([JSON.parse(stdout).tools[0].name, stderr], ["订单", ""]);
});

test("a SyntaxError at start-up is the cause, and server/discover is not blamed", async (t) => {
  for (const [program, name] of [
    [python, "server.py"],
    [node, "server.mjs"],
  ]) {
    const file = join(tempDir(t), name);
    writeFileSync(file, "def broken(:\n");
    const { stderr } = await loupe(["call", ...greet, ...patient, "--", program, file]);
    assert.match(
      stderr,
      /exited during start-up\. It exited with code 1, after it wrote: SyntaxError: /,
    );
    assert.doesNotMatch(stderr, /server\/discover|lack an argument/);
  }
});

test("a log that looks like an answer is not taken for it, nor an echo for a request", async (t) => {
  const logging = await server(t, "logs-results", "stdio");
  const { stdout, stderr } = await loupe(["call", ...greet, ...patient, ...logging]);
  assert.equal(JSON.parse(stdout).content[0].text, "Done", stderr);
  const rules = (await findings(logging)).map((it) => it.split(":")[0]);
  assert.deepEqual([...new Set(rules)], ["stdout-pollution"]);
  assert.match((await findings(await server(t, "echoes", "stdio"))).join(), /stdout-pollution: It writes the client's request/);
});
