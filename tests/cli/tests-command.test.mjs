// `mcp-loupe test` and `audit --tests`.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { describe, test } from "node:test";
import { startConforming } from "../servers/conforming.mjs";
import {
  fixture,
  node,
  program,
  root,
  runProcess,
  serveSite,
  startBridge,
  startServer,
} from "../support/index.mjs";
import { canned, exits, readOnly, saying } from "./servers.mjs";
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

const workshop = [node, fixture("servers/workshop.mjs")];
const accept = (content) => ({ elicitation: [{ action: "accept", content }] });

describe("test", { concurrency: 2 }, () => {
  for (const era of ["legacy", "modern"]) {
    for (const transport of ["stdio", "http"]) {
      const reach = async (t, argv, flag, env) => [
        "--protocol-era",
        era,
        ...(transport === "stdio" ? argv : [(await startServer(t, [...argv, flag], { env })).url]),
      ];

      test(`passes one release and fails the next: ${era}, ${transport}`, async (t) => {
        const quote = `{ "tool": "quote_delivery", "arguments": { "id": 42 },
          "answers": ${JSON.stringify(accept({ value: "Oslo" }))},
          "expect": { "$.structuredContent.city": "Oslo" } },\n] }\n`;
        const it = project(t, fiveTests.replace(/\] }\n$/, quote));
        const first = await it.json(0, ["test", ...(await reach(t, orders, "http"))]);
        assert.deepEqual([first.verdict, ...outcomes(first)], ["pass", ...Array(6).fill("passed")]);
        const next = { ORDERS_RELEASE: "2" };
        const second = await it.json(6, ["test", ...(await reach(t, orders, "http", next))], next);
        const failed = second.tests.filter(({ outcome }) => outcome === "failed");
        assert.deepEqual(
          failed.map(({ line, mismatches: [{ expected, got }] }) => [line, expected, got]),
          [
            [3, "99.50", "74.75"],
            [8, "[41, 42, 43]", "[43, 42, 41]"],
          ],
        );
        assert.equal(second.verdict, "fail");
      });

      test(`writes nothing unasked: ${era}, ${transport}`, async (t) => {
        const call = { name: "unmarked", arguments: {} };
        const it = project(t, [
          { tool: "unmarked" },
          { tool: "delete_all" },
          { method: "tools/call", params: call },
          {
            bytes: JSON.stringify({ jsonrpc: "2.0", id: 900, method: "tools/call", params: call }),
          },
          { method: "vault/open" },
          { tool: "peek" },
        ]);
        const server = await reach(t, fickle, "--http", it.env);
        const report = await it.json(6, ["test", ...server]);
        assert.deepEqual(outcomes(report), [...Array(5).fill("skipped"), "passed"]);
        assert.deepEqual([report.verdict, it.called()], ["incomplete", ["peek"]]);
        assert.match(report.tests[1].reason, /starts with "delete".*--allow-writes/);
        await it.run(0, ["test", "--allow-writes", "--filter", "DELETE", ...server]);
        assert.deepEqual(it.called(), ["peek", "delete_all"]);
      });
    }

    test(`a mark that is withdrawn during the run is not relied on: ${era}`, async (t) => {
      const it = project(t, [
        { tool: "peek" },
        { tool: "turn" },
        { tool: "nap" },
        { tool: "peek" },
      ]);
      const report = await it.json(6, ["test", "--protocol-era", era, ...fickle]);
      assert.deepEqual(it.called(), ["peek", "turn", "nap"]);
      assert.match(report.tests[3].reason, /peek is not marked read-only/);
    });

    test(`answers questions from its script: ${era}`, async (t) => {
      const oil = accept({ finish: "oil" });
      const it = project(t, [
        { tool: "ask_finish", answers: oil, expect: { [TEXT]: { $contains: "oil" } } },
        {
          tool: "ask_both",
          answers: { ...oil, sampling: ["Bo"] },
          expect: { [TEXT]: { $contains: "Bo" } },
        },
        { tool: "ask_finish" },
        { tool: "ask_model" },
        { tool: "count_cancellations", answers: oil },
      ]);
      const report = await it.json(6, [
        "test",
        "--allow-writes",
        "--protocol-era",
        era,
        ...workshop,
      ]);
      assert.deepEqual(outcomes(report), ["passed", "passed", "failed", "failed", "failed"]);
      assert.match(report.tests[2].reason, /sent elicitation\/create, and the test has no answer/);
      assert.match(report.tests[3].reason, /sent sampling\/createMessage/);
      assert.match(report.tests[4].reason, /did not ask/);
    });
  }

  test("every format opens with the verdict and shows the failures, also in an audit", async (t) => {
    const it = project(t, fiveTests);
    const { url } = await startOrders(t, { ORDERS_RELEASE: "2" });
    const openings = [
      /^Fail: /,
      /^{\s+"verdict": "fail"/,
      /^# Fail: /,
      /<title>Fail: /,
      /^.*\n.*\n.*Verdict.*\n.*<failure/,
    ];
    for (const command of [["test"], ["audit", "--tests", "loupe.tests.json"]]) {
      for (const [index, format] of FORMATS.entries()) {
        const { stdout } = await it.run(6, [...command, "--format", format, url]);
        assert.match(stdout, openings[index]);
        const place = format === "json" ? '"line": 3' : "loupe.tests.json:3";
        const parts = [
          place,
          "$.structuredContent.total",
          "99.50",
          "74.75",
          "in another order",
          "--test-line 8",
        ];
        for (const part of parts) assert.ok(stdout.includes(part), `${part} in ${stdout}`);
      }
    }
  });

  test("a report's command runs that test again, with what it needs and no other", async (t) => {
    const it = project(t, [
      {
        tool: "get_order",
        arguments: { id: "${id}" },
        capture: { who: "$.structuredContent.customerId" },
      },
      {
        name: "it's $who",
        tool: "get_customer",
        arguments: { id: "${who}" },
        expect: { "$.x": 1 },
      },
      { name: "it's $who, too", tool: "cancel_order", arguments: { id: 41 } },
    ]);
    const { url } = await startOrders(t, it.env);
    const report = await it.json(6, ["test", "--allow-writes", "--var", "id=42", url]);
    const env = { PATH: [dirname(program("mcp-loupe")), process.env.PATH].join(delimiter) };
    const again = await runProcess(["bash", "-c", report.tests[1].command], { cwd: it.cwd, env });
    assert.match(again.stdout, /1 passed, 1 failed/, again.stderr);
    assert.deepEqual(it.called().slice(3), ["get_order", "get_customer"]);
    const fromEnv = await it.json(0, ["test", "--filter", "get_order", url], { id: "43" });
    assert.deepEqual(outcomes(fromEnv), ["passed"]);
    const unset = await it.json(6, ["test", "--filter", "get_order", url]);
    assert.match(unset.tests[0].reason, /\${id} has no value/);
  });

  test("a mistake is refused before a server starts", async (t) => {
    const it = project(t, fiveTests);
    const server = canned(t);
    const refuses = async (pattern, ...args) =>
      assert.match((await it.run(1, [...args, ...server.args])).stderr, pattern);
    await refuses(/none.json: there is no such tests file/, "test", "--file", "none.json");
    await refuses(/no test has "zebra"/, "test", "--filter", "zebra");
    await refuses(/no test begins on line 4/, "test", "--test-line", "4");
    await refuses(/\${custmer}; the nearest name is customer/, "test", "--var", "custmer=1");
    await refuses(/cannot be used with/, "test", "--update", "--against", "x");
    await refuses(/go with --tests/, "audit", "--allow-writes");
    await refuses(/would replace/, "test", "--output", "./loupe.tests.json");
    await refuses(/would replace/, "test", "--schema", "--output", "loupe.tests.json");
    for (const text of [fiveTests, '{"format": 1, "tests": []}', '{"format": 1, "tests": [{']) {
      writeFileSync(join(it.cwd, "other.json"), text);
      await refuses(/replace this tests file/, "test", "--output", "other.json");
      await refuses(/replace this tests file/, "audit", "--output", "other.json");
    }
    it.write(fiveTests.replace('"prompt"', '"promt"'));
    await refuses(/loupe.tests.json: line 11: unknown key "promt"/, "test");
    await refuses(/loupe.tests.json: line 11: /, "audit", "--tests", "loupe.tests.json");
    assert.deepEqual(server.heard(), []);
  });

  test("a slow answer and a crash fail, and what follows a crash is skipped", async (t) => {
    const it = project(t, [
      { tool: "nap", maxMs: 1 },
      { tool: "nap", maxMs: 600_000 },
      { tool: "crash" },
      { tool: "peek" },
    ]);
    const report = await it.json(6, ["test", ...fickle]);
    assert.deepEqual(outcomes(report), ["failed", "passed", "failed", "skipped"]);
    assert.equal(report.tests[0].mismatches[0].expected, "at most 1 ms");
  });

  test("neither a skipped test nor an empty file looks green in JUnit", async (t) => {
    for (const tests of [[{ tool: "peek" }, { tool: "peek" }, { tool: "unmarked" }], []]) {
      const { stdout } = await project(t, tests).run(6, ["test", "--format", "junit", ...fickle]);
      assert.match(stdout, /<testsuites [^>]*failures="1".*<failure message="Incomplete/s);
      assert.equal(stdout.includes('name="tool peek (2)"'), tests.length > 0);
    }
  });

  test("a server that is not reached leaves no earlier report standing", async (t) => {
    const it = project(t, [{ tool: "peek" }]);
    await it.run(0, ["test", "--output", "report.json", ...fickle]);
    await it.run(4, ["test", "--output", "report.json", "./no-such-program"]);
    const report = JSON.parse(it.read("report.json"));
    assert.deepEqual([report.verdict, ...outcomes(report)], ["incomplete", "skipped"]);
    assert.equal((await it.run(4, ["test", "./no-such-program"])).stdout, "");
  });

  test("a 401 for a test, or for the list of tools, exits 3", async (t) => {
    for (const [method, subject] of [
      ["tools/list", { tool: "any" }],
      ["prompts/get", { prompt: "any" }],
    ]) {
      const hook = (exchange) => {
        if (exchange.method !== method) return;
        exchange.reply = null;
        exchange.response.writeHead(401).end();
      };
      using server = await startConforming({ hook });
      const { stdout, stderr } = await project(t, [subject]).run(3, ["test", server.url]);
      assert.match(stdout, /^(Incomplete|Fail): /);
      assert.match(stderr, /goes in --header\. For OAuth, add --sign-in/);
    }
  });

  test("no report holds a secret or a server's markup", async (t) => {
    const [own, given, inherited] = ["k9Xq27LmZp41vRt8", "u3Bd86NcWy50hJs2", "f7Gt19QaEo63zKx4"];
    const wrong = { [TEXT]: "other" };
    const it = project(t, [
      { tool: "leak", expect: wrong },
      { tool: "echo", arguments: { text: "${given} ${FROM_ENV}" }, expect: wrong },
      {
        name: "<b id=x>\u001b[2J",
        tool: "echo",
        arguments: { text: "<b id=x>\u202e" },
        expect: wrong,
      },
    ]);
    const rest = ["--var", `given=${given}`, "-e", `VAULT_KEY=${own}`, ...fickle];
    const against = ["test", "--against", fickle.join(" "), "--against-env", `VAULT_KEY=${own}b`];
    for (const format of FORMATS) {
      for (const command of [["test"], ["audit", "--tests", it.path], against]) {
        const run = await it.run(6, [...command, "--format", format, ...rest], {
          FROM_ENV: inherited,
        });
        const all = run.stdout + run.stderr;
        for (const it of [own, given, inherited, "\u001b", "\u202e"])
          assert.ok(!all.includes(it), all);
        assert.ok(all.includes("it is [redacted]"), all);
        if (format === "html" || format === "junit") assert.ok(!all.includes("<b id"));
      }
    }
  });

  test("a thousand tests list the tools once", async (t) => {
    const server = canned(t, {
      "tools/list": { tools: [readOnly("get")] },
      "tools/call": saying("a"),
    });
    const it = project(t, Array(1000).fill({ tool: "get", expect: { [TEXT]: "a" } }));
    assert.match((await it.run(0, ["test", ...server.args])).stdout, /Pass: 1000 passed\.\n$/);
    const count = (method) => server.methods().filter((it) => it === method).length;
    assert.deepEqual([count("tools/list"), count("tools/call")], [1, 1000]);
  });

  test("an audit finds the same with tests as without, and has one verdict", async (t) => {
    const it = project(t, [{ tool: "cancel_order", arguments: { id: 41 } }]);
    const { url } = await startOrders(t, it.env);
    const found = (report) => [
      report.findings.map((it) => it.message),
      report.checks,
      report.called,
    ];
    const alone = await it.json(0, ["audit", url]);
    const audit = ["audit", "--tests", it.path];
    const withheld = await it.json(6, [...audit, url]);
    await it.run(0, [...audit, "--fail-on", "never", url]);
    assert.deepEqual(
      [withheld.verdict, it.called().includes("cancel_order")],
      ["incomplete", false],
    );
    const allowed = await it.json(0, [...audit, "--allow-writes", url]);
    assert.deepEqual([outcomes(allowed), it.called().at(-1)], [["passed"], "cancel_order"]);
    assert.deepEqual(found(allowed), found(alone));
    const unreached = await it.json(4, [...audit, "./no-such-program"]);
    assert.deepEqual([unreached.verdict, ...outcomes(unreached)], ["incomplete", "skipped"]);
  });

  test("the command, the bridge and a hosted page give the same schema", async (t) => {
    const name = "loupe.tests.schema.json";
    const schema = readFileSync(join(root, "static", name), "utf8");
    assert.equal((await exits(0, ["test", "--schema"])).stdout, schema);
    for (const base of [`${(await startBridge(t)).origin}/`, await serveSite(t)]) {
      assert.equal(await (await fetch(base + name)).text(), schema);
    }
  });
});
