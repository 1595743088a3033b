// What makes an audit pass, fail or stay incomplete, and what its report then says.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { request as forward } from "node:http";
import { join } from "node:path";
import { describe, test } from "node:test";
import { startConforming } from "../servers/conforming.mjs";
import { audit, patient, planted, recorded } from "../servers/planted/support.mjs";
import { loupe, runProcess, program, serve, startServer, tempDir } from "../support/index.mjs";
import { canned, exits, failing, readOnly, saying, tool } from "./servers.mjs";

const auditCanned = async (t, answers, ...flags) => {
  const run = await loupe(["audit", "--format", "json", ...flags, ...canned(t, answers).args]);
  return { code: run.code, ...JSON.parse(run.stdout) };
};
const calling = (t, listed, answer, ...flags) =>
  auditCanned(t, { "tools/list": { tools: [listed] }, "tools/call": answer }, "--call-read-only", ...flags);
const errors = (report) => report.findings.filter(({ severity }) => severity === "error");
const ending = (report) => [report.verdict, report.code, ...new Set(errors(report).map((it) => it.rule))];
const id = { type: "string", description: "The order's number" };
const needsId = (schema = id) => {
  const listed = readOnly("get_order", { id: schema });
  listed.inputSchema.required = ["id"];
  return listed;
};

describe("the verdict", { concurrency: 3 }, () => {
  for (const way of [403, 429, "reset", "silence"]) {
    test(`a list, read or prompt that gets ${way} is incomplete`, async () => {
      for (const method of ["tools/list", "resources/list", "resources/read", "prompts/get"]) {
        const hook = (exchange) => {
          if (exchange.method !== method) return;
          exchange.reply = null;
          if (way === "reset") exchange.request.socket.resetAndDestroy();
          else if (way !== "silence") exchange.response.writeHead(way).end();
        };
        using server = await startConforming({ hook, eras: ["legacy"] });
        const report = await audit(server.url, "--timeout", "1", ...(method === "tools/list" ? ["--expect", "tools=99"] : []));
        assert.deepEqual([report.verdict, report.code], ["incomplete", 6], method);
        assert.notEqual(report.incomplete.length, 0);
      }
    });
  }

  for (const eras of [["legacy"], ["modern", "legacy"]]) {
    test(`two replicas with sessions in memory fail, speaking ${eras}`, async (t) => {
      using first = await startConforming({ eras });
      using second = await startConforming({ eras });
      let turn = 0;
      const origin = await serve(t, (request, response) => {
        const { method, headers } = request;
        const onward = forward([first, second][turn++ % 2].url, { method, headers }, (reply) => {
          response.writeHead(reply.statusCode, reply.headers).flushHeaders();
          reply.on("error", () => {}).pipe(response);
        });
        request.pipe(onward.on("error", () => response.destroy()));
      });
      const report = await audit(`${origin}/mcp`, ...patient);
      assert.deepEqual(ending(report), ["fail", 6, "session-lost"]);
      assert.match(errors(report)[0].message, /replicas/);
    });
  }

  test("a tool that fails with no arguments, its examples or the user's is broken", async (t) => {
    const bare = await calling(t, readOnly("count_items"), failing("no such table: items"));
    assert.deepEqual(ending(bare), ["fail", 6, "tool-failure"]);
    assert.match(errors(bare)[0].message, /no arguments.*no such table: items/);
    const refusal = failing("No such order");
    for (const [listed, ...flags] of [
      [needsId({ ...id, examples: ["A-1"] })],
      [needsId(), "--value", "id=A-1"],
      [needsId(), "--call", 'get_order={"id":"A-1"}'],
    ]) {
      const report = await calling(t, listed, refusal, ...flags);
      assert.deepEqual(ending(report), ["fail", 6, "tool-failure"]);
      assert.deepEqual([report.tried[0].outcome, report.tried[0].arguments], ["failed", { id: "A-1" }]);
    }
  });

  test("a refusal of an invented value passes, and one that may be a crash is incomplete", async (t) => {
    const refused = await calling(t, needsId(), failing("No such order"));
    assert.deepEqual(ending(refused), ["pass", 0]);
    assert.match(refused.leftOut.join(), /No result of tool get_order was seen/);
    const unclear = await calling(t, needsId(), failing("Error executing tool get_order"));
    assert.deepEqual(ending(unclear), ["incomplete", 6]);
    assert.match(unclear.incomplete[0], /--value/);
    assert.equal((await calling(t, needsId(), failing("Oops"), "--fail-on", "never")).code, 0);
  });

  test("a crash while building the output is not blamed on the input", async (t) => {
    const crash = failing("1 validation error for Order\ntotal\n  Field required");
    const report = await calling(t, needsId(), crash);
    assert.deepEqual(report.findings.map((it) => it.rule), ["tool-failure"]);
    assert.doesNotMatch(report.findings[0].message, /refused|schema/);
  });

  test("prompts that all answer with an outage fail", async () => {
    const hook = ({ method, reply }) => {
      const error = { code: -32603, message: "database is down" };
      if (method === "prompts/get") reply.body = { jsonrpc: "2.0", id: reply.body.id, error };
    };
    using server = await startConforming({ hook });
    assert.deepEqual(ending(await audit(server.url)), ["fail", 6, "prompt-unrenderable"]);
  });

  test("a time without a zone breaks format: date-time", async (t) => {
    const outputSchema = { type: "object", properties: { at: { type: "string", format: "date-time" } } };
    const at = (at) => ({ ...saying("Soon"), structuredContent: { at } });
    const listed = { ...readOnly("get_time"), outputSchema };
    assert.deepEqual(ending(await calling(t, listed, at("2026-02-12T10:30:00"))), ["fail", 6, "output-schema"]);
    assert.deepEqual(ending(await calling(t, listed, at("2026-02-12T10:30:00Z"))), ["pass", 0]);
  });

  test("members on which the official client throws are errors", async () => {
    const annotated = (annotations) => (it) => Object.assign(it.resources[0], { annotations });
    for (const [method, change] of [
      ["tools/list", (it) => Object.assign(it.tools[0], { icons: null })],
      ["tools/list", (it) => Object.assign(it.tools[0], { execution: null })],
      ["tools/list", (it) => Object.assign(it.tools[0], { annotations: { title: null } })],
      ["prompts/get", (it) => Object.assign(it, { _meta: null })],
      ["initialize", (it) => Object.assign(it.capabilities.tools, { listChanged: null })],
      ["initialize", (it) => Object.assign(it.capabilities, { experimental: null })],
      ["resources/list", annotated({ priority: 5 })],
      ["resources/list", annotated({ lastModified: "2026-02-12T10:30:00" })],
      ["prompts/get", (it) => Object.assign(it, { resultType: "partial" })],
      ["tools/list", (it) => Object.assign(it, { resultType: "input_required", requestState: "a" })],
    ]) {
      const hook = (it) => it.method === method && it.reply.body.result && change(it.reply.body.result);
      using server = await startConforming({ hook });
      assert.deepEqual(ending(await audit(server.url)), ["fail", 6, "result-shape"], String(change));
    }
  });

  test("a tool that is not listed is incomplete, with the nearest name", async () => {
    const report = await audit(planted(), "--call", "get_ordr");
    assert.deepEqual([...ending(report), report.called], ["incomplete", 6, []]);
    assert.match(report.incomplete[0], /get_ordr.*nearest name is get_order/);
  });

  test("a value that nothing takes is incomplete, with the nearest name", async () => {
    const report = await audit(planted(), "--value", "idd=A-1");
    assert.deepEqual(ending(report), ["incomplete", 6]);
    assert.match(report.incomplete[0], /idd; the nearest name is id/);
  });

  test("an outage that is returned as a result fails", async (t) => {
    const report = await calling(t, needsId(), saying("Error: connect ECONNREFUSED 127.0.0.1:5432"));
    assert.deepEqual(ending(report), ["fail", 6, "tool-failure"]);
  });

  test("a redirect within the origin, and a short rate limit, still pass", async (t) => {
    const { url } = await startServer(t, planted(["http-redirect"], "--http"));
    assert.deepEqual(ending(await audit(url)), ["pass", 0]);
    let requests = 0;
    const hook = (exchange) => {
      if (++requests > 3 && requests % 3 === 0) exchange.reply = { status: 429, headers: { "retry-after": "0" } };
    };
    using server = await startConforming({ hook, eras: ["modern"] });
    assert.deepEqual(ending(await audit(server.url, "--protocol-era", "modern")), ["pass", 0]);
  });

  test("an error in an event stream counts, whatever its status", async () => {
    const hook = (exchange) => {
      const { status, body } = exchange.reply;
      if (!body?.error) return;
      exchange.reply = null;
      exchange.response.writeHead(status, { "content-type": "text/event-stream" });
      exchange.response.end(`event: message\ndata: ${JSON.stringify(body)}\n\n`);
    };
    using server = await startConforming({ hook });
    assert.deepEqual(ending(await audit(server.url, "--protocol-era", "modern")), ["pass", 0]);
  });

  test("an entry of a file that cannot be used keeps the exit code from 0", async (t) => {
    const [command, ...args] = planted();
    const file = join(tempDir(t), "mcp.json");
    for (const bad of [{ command: "${LOUPE_NOT_SET}" }, { comand: "node" }]) {
      writeFileSync(file, JSON.stringify({ mcpServers: { good: { command, args }, bad } }));
      const report = JSON.parse((await exits(1, ["audit", "--format", "json", "--config", file])).stdout);
      assert.deepEqual([report, ...report.servers].map((it) => it.verdict), ["incomplete", "pass", "incomplete"]);
    }
  });

  test("a flag that may be meant for either program is refused", async () => {
    for (const words of [["python", "s.py", "--base-line", "b.json"], ["docker", "run", "-i", "-e", "K=V", "image"]]) {
      assert.match((await exits(1, ["audit", ...words])).stderr, / -- |`--`/);
    }
  });
});

describe("the report", { concurrency: 3 }, () => {
  test("of an audit that lost its server opens with incomplete, in every format", async () => {
    const openings = {
      text: /^Incomplete: /,
      json: /^\{\s+"verdict": "incomplete"/,
      markdown: /^# Incomplete: /,
      html: /<main>\s*<article>\s*<div class="verdict warning"><b>Incomplete</,
      junit: /^.*\n.*failures="1".*\n.*\n.*name="verdict" time="[\d.]+"><failure message="Incomplete: /,
    };
    for (const [format, opening] of Object.entries(openings)) {
      assert.match((await exits(6, ["audit", "--format", format, "--", ...planted(["exit"])])).stdout, opening);
    }
  });

  test("of a server that was never reached replaces the last one", async (t) => {
    const file = join(tempDir(t), "report.json");
    await exits(0, ["audit", "--format", "json", "--output", file, "--", ...planted()]);
    await exits(4, ["audit", "--format", "json", "--output", file, "--", "loupe-no-such-program"]);
    assert.equal(JSON.parse(readFileSync(file)).verdict, "incomplete");
  });

  test("counts advice as no failure, and calls as checked for the tools that were called", async () => {
    const report = await audit(planted(["context-cost"]), "--call-read-only", "--fail-on", "warning");
    assert.deepEqual([report.verdict, report.findings.map((it) => it.rule)], ["pass", ["context-cost"]]);
    const outcome = (rule) => report.checks.find((it) => it.rule === rule).outcome;
    assert.deepEqual(["context-cost", "tool-failure", "ghost-tool"].map(outcome), ["passed", "passed", "passed"]);
    assert.match(report.leftOut.join(), /Only 1 of 4 tools were called/);
  });

  test("has a command for each thing tried, which sends the same again", async (t) => {
    const server = recorded(t, []);
    const given = { id: "it's $HOME" };
    const report = await audit(server.command, "--call", `get_order=${JSON.stringify(given)}`);
    assert.deepEqual(new Set(report.tried.map((it) => it.method)), new Set(["tools/call", "resources/read", "prompts/get"]));
    for (const { command, outcome } of report.tried) {
      const run = await runProcess(["sh", "-c", command.replace("mcp-loupe", program("mcp-loupe"))], { env: { RECORD: server.file } });
      assert.equal(run.code === 0, outcome === "succeeded", command + run.stderr);
    }
    assert.deepEqual(server.received("tools/call").map((it) => it.arguments), [given, given]);
  });

  test("keeps secrets out of its arguments and commands", async () => {
    const [key, token] = ["sk-live-0123456789abcdef", "tok-9876543210fedcba"];
    const flags = ["-e", `DEPOT_KEY=${key}`, "--call", `get_order={"id":"A-1","api_token":"${token}"}`];
    for (const format of ["json", "markdown", "html", "junit", "text"]) {
      const { stdout } = await exits(0, ["audit", "--format", format, ...flags, "--", ...planted()]);
      assert.ok(stdout.includes("A-1") && !stdout.includes(key) && !stdout.includes(token), format);
    }
  });

  test("calls a tool that may write once, though it audits two eras", async () => {
    const hook = ({ method, reply }) => {
      for (const it of method === "tools/list" ? (reply.body.result?.tools ?? []) : []) delete it.annotations;
    };
    using server = await startConforming({ hook });
    const { stdout } = await exits(0, ["call", "--method", "tools/list", server.url]);
    const report = await audit(server.url, "--call", JSON.parse(stdout).tools[0].name);
    assert.equal(report.protocolVersions.length, 2);
    assert.equal(server.heard.filter((it) => it.method === "tools/call").length, 1);
  });
});

describe("hosts", { concurrency: 3 }, () => {
  const hints = { readOnlyHint: true, destructiveHint: false, openWorldHint: false };
  const listing = (t, listed, ...flags) => auditCanned(t, { "tools/list": { tools: [listed] } }, ...flags);
  const verdicts = (report) => Object.fromEntries(report.hosts.map((it) => [it.host, [it.inHost, it.inDirectory]]));

  test("each has a verdict, with a source and a date for each requirement", async (t) => {
    const report = await listing(t, tool("orders.get"));
    assert.deepEqual(ending(report), ["pass", 0]);
    assert.deepEqual(verdicts(report), {
      claude: ["fail", "fail"],
      chatgpt: ["fail", "fail"],
      vscode: ["pass", null],
      gemini: ["pass", null],
    });
    assert.match(report.hostsNote, /No real host was run/);
    for (const { source, date } of report.hosts.flatMap((it) => it.requirements)) {
      assert.match(`${source} ${date}`, /^https:\/\/\S+ \d{4}-\d\d-\d\d$/);
    }
  });

  test("the text says why a host's verdict is no pass, or how to find out", async (t) => {
    const { args } = canned(t, { "tools/list": { tools: [tool("count")] } });
    const hosts = async (...flags) => (await loupe(["audit", ...flags, ...args])).stdout.match(/^Hosts.*?\n\n/ms)[0];
    const text = await hosts();
    assert.match(text, /ChatGPT +incomplete.*\n +unknown whether .*HTTPS/);
    assert.match(text, /Claude +pass \([^)]*2 not checked[^)]*\); directory: fail \([^)]*2 broken.*\n( +not checked whether.*\n){2} +`--for claude` gives/);
    const chosen = await hosts("--for", "claude");
    assert.match(chosen, /directory: broken by tool count: /);
    assert.match(chosen, /directory: unknown whether .*HTTPS/);
    assert.doesNotMatch(chosen, /--for claude/);
  });

  test("no host passes a server that the official clients reject", async (t) => {
    const report = await listing(t, { ...tool("count"), icons: null });
    assert.deepEqual(new Set(report.hosts.map((it) => it.inHost)), new Set(["fail"]));
  });

  test("an error that is ignored does not count as met", async (t) => {
    const rejected = { ...tool("count"), icons: null };
    const broken = errors(await listing(t, rejected)).flatMap(({ rule }) => ["--ignore", rule]);
    for (const { requirements } of (await listing(t, rejected, ...broken)).hosts) {
      assert.match(requirements[0].outcome, /^not.checked$/);
      assert.match(requirements[0].detail, new RegExp(`${broken[1]}.* ignored`));
    }
    const warned = await listing(t, { ...tool("count"), description: undefined }, "--ignore", "tool-description");
    assert.equal(warned.hosts[0].requirements[0].outcome, "met");
  });

  test("--for makes the requirements of the directories errors", async (t) => {
    const forBoth = ["--for", "claude,chatgpt"];
    const bare = await listing(t, tool("count"), ...forBoth);
    assert.deepEqual(ending(bare), ["fail", 6, "host-requirement"]);
    assert.equal(errors(bare).length, 3);
    const ready = await listing(t, { ...tool("count"), title: "Count", annotations: hints }, ...forBoth);
    assert.deepEqual(ending(ready), ["pass", 0]);
    assert.match((await exits(1, ["audit", "--for", "clod", "x"])).stderr, /claude, chatgpt/);
  });
});
