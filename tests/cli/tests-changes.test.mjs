// When answers change: `test --update`, and `--against` a second server.
import assert from "node:assert/strict";
import { chmodSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { describe, test } from "node:test";
import { startConforming } from "../servers/conforming.mjs";
import { program, runProcess } from "../support/index.mjs";
import {
  FORMATS,
  fickle,
  fiveTests,
  orders,
  outcomes,
  project,
  startOrders,
  TEXT,
} from "./tests-support.mjs";

const NEXT = { ORDERS_RELEASE: "2" };
const echo = (text, expected) => ({
  tool: "echo",
  arguments: { text },
  expect: { [TEXT]: expected },
});

describe("--update", { concurrency: 2 }, () => {
  test("rewrites the values, keeps all else, and says so in every format", async (t) => {
    const before = `\ufeff${fiveTests.replaceAll("\n", "\r\n")}`;
    const after = before.replace("99.50", "74.75").replace("41, 42, 43", "43, 42, 41");
    const { url } = await startOrders(t, NEXT);
    const it = project(t, before);
    for (const format of FORMATS) {
      it.write(before);
      const { stdout } = await it.run(0, ["test", "--update", "--format", format, url]);
      assert.match(stdout, /99\.50.*74\.75/s);
      assert.equal(it.read(), after);
    }
    const again = await it.json(0, ["test", "--update", url]);
    assert.deepEqual([again.tests[0].updated, it.read()], [undefined, after]);
  });

  test("takes over no error, time, matcher or secret", async (t) => {
    const it = project(t, [
      { tool: "nap", maxMs: 1, expect: { [TEXT]: "awake" } },
      echo("a", { $contains: "b" }),
      { tool: "leak", expect: { [TEXT]: "old" } },
      { prompt: "none", expect: { "$.message": "old" } },
      { prompt: "none", expectError: 1, expect: { "$.message": "old" } },
      { tool: "editor", expect: { [TEXT]: "old" } },
      { tool: "editor", expect: { [TEXT]: "old", "$.isError": false } },
    ]);
    const before = it.read();
    const report = await it.json(6, [
      "test",
      "--update",
      "-e",
      "VAULT_KEY=k9Xq27LmZp41vRt8",
      ...fickle,
    ]);
    assert.equal(it.read(), before);
    for (const { outcome, notUpdated } of report.tests)
      assert.deepEqual([outcome, typeof notUpdated], ["failed", "string"]);
  });

  test("a test that is only partly put right stays failed", async (t) => {
    const it = project(t, [
      { tool: "nap", maxMs: 1, expect: { "$.content[0]": { type: "text", text: "old" } } },
    ]);
    const [result] = (await it.json(6, ["test", "--update", ...fickle])).tests;
    assert.deepEqual(result.updated, [{ path: TEXT, from: '"old"', to: '"awake"' }]);
    assert.deepEqual(
      [result.outcome, result.mismatches.map((it) => it.path)],
      ["failed", ["time"]],
    );
  });

  test("a test is judged by the variables from before its own capture", async (t) => {
    const capture = { last: TEXT };
    const expect = { [TEXT]: "${last}", "$.content[0].type": "old" };
    const it = project(t, [
      { ...echo("a", "a"), capture },
      { ...echo("b"), expect, capture },
      echo("${last}", "b"),
    ]);
    assert.deepEqual(outcomes(await it.json(6, ["test", "--update", ...fickle])), [
      "passed",
      "failed",
      "passed",
    ]);
  });

  test("loses no edit that was made during the run", async (t) => {
    const editor = (from, to) => ({
      tool: "editor",
      arguments: { path: "loupe.tests.json", from, to },
    });
    const it = project(t, [
      echo("new", "old"),
      echo("new", "older"),
      editor("older", "mine"),
      editor("[", '[ // added\n{ "tool": "peek" },'),
    ]);
    const before = it.read();
    const report = await it.json(6, ["test", "--update", ...fickle]);
    assert.deepEqual(outcomes(report), ["passed", "failed", "passed", "passed"]);
    assert.match(report.tests[1].notUpdated, /changed or removed in the file/);
    const edited = before.replace("older", "mine").replace("[", '[ // added\n{ "tool": "peek" },');
    assert.deepEqual([it.read(), report.tests[0].line], [edited.replace('"old"', '"new"'), 5]);

    it.write([echo("new", "old"), editor("[", "[[")]);
    const broken = it.read().replace("[", "[[");
    const [first] = (await it.json(6, ["test", "--update", ...fickle])).tests;
    assert.deepEqual([first.outcome, first.updated, it.read()], ["failed", undefined, broken]);
  });

  test("a test whose file cannot be written stays failed", async (t) => {
    const it = project(t, [echo("new", "old")]);
    chmodSync(it.path, 0o444);
    assert.match(
      (await it.run(6, ["test", "--update", ...fickle])).stdout,
      /Not updated: .*read-only/,
    );
  });
});

describe("--against", { concurrency: 2 }, () => {
  test("shows how two releases differ, whatever the file expects", async (t) => {
    const more = '{ "tool": "get_status", "expect": { "$.x": 1 } },\n] }\n';
    const it = project(t, fiveTests.replace(/\] }\n$/, more));
    const [old, next] = await Promise.all([startOrders(t), startOrders(t, NEXT)]);
    const report = await it.json(6, ["test", "--against", next.url, old.url]);
    assert.deepEqual(outcomes(report), [
      "failed",
      "passed",
      "failed",
      "passed",
      "passed",
      "passed",
    ]);
    const total = report.tests[0].mismatches.find((it) => it.path === "$.structuredContent.total");
    assert.deepEqual([total.first, total.second], ["99.5", "74.75"]);
    assert.match(report.tests[5].reason, /Left out.*requestId/);
    for (const format of FORMATS) {
      const { stdout } = await it.run(0, [
        "test",
        "--format",
        format,
        "--against",
        old.url,
        old.url,
      ]);
      assert.match(stdout, /No expectation was judged/);
    }

    const call = ["call", "--against", next.url, "--method"];
    const getOrder = [...call, "tools/call", "--tool-name", "get_order", "--tool-arg"];
    assert.match(
      (await it.run(6, [...getOrder, "id=42", old.url])).stdout,
      /^Fail.*99\.5.*74\.75/s,
    );
    assert.equal((await it.json(0, [...getOrder, "id=41", old.url])).verdict, "pass");
    await it.run(0, [...call, "tools/list", old.url]);
    await it.run(6, [...call, "initialize", old.url]);
  });

  test("a tool that writes needs the flag in test, and is called once on each in call", async (t) => {
    const it = project(t, [{ tool: "cancel_order", arguments: { id: 42 } }]);
    const [old, next] = await Promise.all([
      startOrders(t, it.env),
      startOrders(t, { ...it.env, ...NEXT }),
    ]);
    const report = await it.json(6, ["test", "--against", next.url, old.url]);
    assert.deepEqual([report.verdict, it.called()], ["incomplete", []]);
    const request = [
      "--method",
      "tools/call",
      "--tool-name",
      "cancel_order",
      "--tool-arg",
      "id=42",
    ];
    await it.run(6, ["call", ...request, "--against", next.url, old.url]);
    assert.deepEqual(it.called(), ["cancel_order", "cancel_order"]);
  });

  test("each server gets its own headers only", async (t) => {
    const heard = [new Set(), new Set()];
    const noting = (set) => ({
      hook: ({ request }) =>
        void set.add(`${request.headers.authorization} ${request.headers["x-team"]}`),
    });
    using first = await startConforming(noting(heard[0]));
    using second = await startConforming(noting(heard[1]));
    const flags = ["--header", "Authorization: Bearer one", "--against-header", "X-Team: two"];
    await project(t, [{ method: "tools/list" }]).run(0, [
      "test",
      ...flags,
      "--against",
      second.url,
      first.url,
    ]);
    assert.deepEqual(
      heard.map((it) => [...it]),
      [["Bearer one undefined"], ["undefined two"]],
    );
  });

  test("each gets its own variables only, as a command or as an entry", async (t) => {
    const it = project(t, [{ tool: "leak" }]);
    const entry = { command: fickle[0], args: fickle.slice(1) };
    writeFileSync(
      join(it.cwd, "mcp.json"),
      JSON.stringify({ mcpServers: { live: entry, staging: entry } }),
    );
    const byName = ["--config", "mcp.json", "--server", "live", "--against"];
    for (const servers of [
      ["--against", fickle.join(" "), ...fickle],
      [...byName, "staging"],
    ]) {
      const own = ["test", "-e", "VAULT_KEY=k9Xq27LmZp41vRt8"];
      const [result] = (await it.json(6, [...own, ...servers])).tests;
      assert.equal(result.mismatches[0].second, '"it is none"');
      const env = {
        VAULT_KEY: "k9",
        PATH: [dirname(program("mcp-loupe")), process.env.PATH].join(delimiter),
      };
      const again = await runProcess(["bash", "-c", result.command], { cwd: it.cwd, env });
      assert.match(again.stdout, /^Pass: comparison/, result.command + again.stderr);
      await it.run(0, [...own, "--against-env", own[2], ...servers]);
    }
    assert.match((await it.run(1, ["test", ...byName, "stagin"])).stderr, /it has: live, staging/);
  });

  test("says which server was not reached", async (t) => {
    const it = project(t, fiveTests);
    const { stderr } = await it.run(4, ["test", "--against", "./no-such-program", ...orders]);
    assert.match(stderr, /^error: \S*no-such-program: /);
    assert.deepEqual(it.called(), []);
  });
});
