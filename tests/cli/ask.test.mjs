// Tests that ask a model, against scripted endpoints of both APIs and a FastMCP server.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { startModel } from "../servers/model.mjs";
import { freePort, node } from "../support/index.mjs";
import { canned, tool } from "./servers.mjs";
import { FORMATS, fickle, outcomes, project, startOrders } from "./tests-support.mjs";

const KEY = "sk-k7Qm2xVb9Lr4Tz8Wn3Hd6Ys1";
const QUESTION = { ask: "What did order 42 cost?", expectTool: "get_order", expect: { "$.arguments.id": 42 } };
const call = (name, input = {}) => ({ name, arguments: input });
const calling = (...calls) => ({ calls });
const RIGHT = calling(call("get_order", { id: 42 }));
const flags = ({ url }, api = "openai") => ["--model-url", url, "--model", "m1", "--model-api", api];
const toolsOf = (body) => body.tools.map((it) => it.function ?? it);

for (const api of ["openai", "anthropic"]) {
  test(`${api}: each choice is counted and named, and no tool is ever called`, async (t) => {
    const { json, run, write, env, called } = project(t, [QUESTION]);
    const server = (await startOrders(t, env)).url;
    const ask = async (code, steps, more = [], options = {}) => {
      const model = await startModel(t, api, steps, options);
      const args = ["test", ...flags(model, api), "--allow-writes", ...more, server];
      return { ...model, ...(await json(code, args, { LOUPE_MODEL_KEY: KEY })) };
    };

    await t.test("a pass", async () => {
      const twice = calling(call("get_order", { id: 42 }), call("get_order", '{"id": 42.0}'));
      const { tests, requests } = await ask(0, [RIGHT, { ...twice, text: "Looking." }], ["--repeat", "2"], { key: KEY });
      assert.equal(tests[0].reason, "m1 chose get_order as expected in 2 of 2 runs.");
      const tokens = { input: 22, output: 14 };
      assert.deepEqual(tests[0].model, { name: "m1", runs: 2, right: 2, unanswered: 0, instead: [], tokens, baseline: null });
      assert.equal(toolsOf(requests[0].body)[0].description, "Finds an order by its number.");
      assert.match(requests[0].text, /What did order 42 cost/);
    });

    await t.test("each kind of wrong choice", async () => {
      const steps = [
        RIGHT,
        calling(call("list_orders")),
        calling(call("list_orders")),
        calling(call("get_order", { id: 42 }), call("cancel_order", { id: 42 })),
        calling(call("find\u001b[2J")),
        calling(call("get_order", '{"id": 4')),
        calling(call("get_order", { id: "42" })),
        calling(call("get_order", { id: 41 })),
        { text: "About 100." },
      ];
      const [{ model, reason, mismatches, command }] = (await ask(6, steps, ["--repeat", "9"])).tests;
      assert.match(reason, /in 1 of 9 runs\. Instead it chose list_orders in 2; cancel_order together with get_order in 1;/);
      const wanted = [/^list_orders$/, /together/, /invented tool "find/, /malformed/, /break its schema \(#\/id/, /other arguments/, /^no tool$/];
      assert.equal(model.instead.length, wanted.length);
      for (const [at, choice] of wanted.entries()) assert.match(model.instead[at].choice, choice);
      assert.deepEqual([mismatches[0].path, mismatches[0].got], ["$.arguments.id", "41"]);
      assert.match(command, new RegExp(`--model=m1 --model-api=${api} --repeat=9`));
    });

    await t.test("what shows no choice is no pass", async () => {
      for (const [step, cause, asked] of [
        [{ ...RIGHT, cut: "end" }, /stream was cut/, 2],
        [{ ...RIGHT, cut: "reset" }, /stream was cut/, 2],
        [{ ...RIGHT, error: "Overloaded" }, /reported an error\. It said: Overloaded/, 2],
        [{ ...RIGHT, stop: "length" }, /token limit/, 2],
        [{ stop: "refusal" }, /ended the reply with/, 2],
        [{}, /reply is empty/, 2],
        [{ status: 500 }, /HTTP 500/, 2],
        [{ status: 429, retryAfter: 3600 }, /rate limit.*3600 s/, 1],
        [{ status: 404 }, /Check the model's name/, 1],
        [{ status: 307, location: "/elsewhere" }, /redirect/, 1],
        [{ hang: true }, /sent nothing for 3 s/, 1],
      ]) {
        const { verdict, tests, requests } = await ask(6, [step, RIGHT], ["--repeat", "2", "--timeout", step.hang ? "3" : "60"]);
        assert.deepEqual([verdict, tests[0].outcome, requests.length], ["incomplete", "skipped", asked], String(cause));
        assert.match(tests[0].reason, cause);
      }
      const waited = await ask(0, [{ status: 429, retryAfter: 0 }, RIGHT]);
      assert.equal(waited.requests.length, 2);
    });

    await t.test("a refused key ends the asking, and is in no report", async () => {
      write([QUESTION, { ask: "Hello <b>", expectTool: null }]);
      for (const format of FORMATS) {
        const model = await startModel(t, api, [{ status: 401, message: `${KEY} is <i>wrong` }]);
        const { stdout, stderr } = await run(6, ["test", ...flags(model, api), "--format", format, server], { LOUPE_MODEL_KEY: KEY });
        assert.match(stdout, /refused the API key/);
        assert.doesNotMatch(stdout + stderr, format === "html" ? /k7Qm2xVb|<i>wrong/ : /k7Qm2xVb/);
        assert.equal(model.requests.length, 1);
      }
    });

    await t.test("no tool, a share of the runs, and a captured value", async () => {
      write([
        { resource: "docs://handbook", capture: { kind: "$.contents[0].mimeType" } },
        { ask: "What is ${kind}?", expectTool: null },
        { ask: "Cancel 41", expectTool: "cancel_order", minPassRate: 0.5 },
        { ask: "Refund 41", expectTool: "refund_order" },
      ]);
      const steps = [{ text: "Text." }, { text: "Text." }, calling(call("cancel_order", { id: 41 })), RIGHT];
      const report = await ask(6, steps, ["--repeat", "2"]);
      assert.deepEqual(outcomes(report), ["passed", "passed", "passed", "failed"]);
      assert.match(report.requests[0].text, /What is text\/markdown\?/);
      assert.match(report.tests[3].reason, /no tool refund_order; the nearest/);
    });

    assert.deepEqual(called(), ["docs://handbook"]);
  });
}

test("with no model, or one that is not there, the verdict says so", async (t) => {
  const { run, json } = project(t, [{ ask: "Peek", expectTool: "peek" }, { tool: "peek" }]);
  const { stdout } = await run(6, ["test", ...fickle]);
  assert.match(stdout, /--model-url[\s\S]*Incomplete: 1 passed, 1 skipped for want of a model\./);
  const absent = await json(6, ["test", ...flags({ url: `http://127.0.0.1:${await freePort()}/v1` }), ...fickle]);
  assert.match(absent.tests[0].reason, /endpoint was not reached/);
  for (const [args, cause] of [
    [["--model", "m"], /--model-url/],
    [["--repeat", "0", ...flags({ url: "http://127.0.0.1:1" })], /--repeat/],
    [flags({ url: "localhost:11434" }), /must begin with http/],
  ]) {
    assert.match((await run(1, ["test", ...args, ...fickle])).stderr, cause);
  }
});

test("the server never gets the model's key, nor the model the server's", async (t) => {
  const vault = "Zq81kdP0v7XwLm43Rt56Yu78";
  const { json } = project(t, [{ tool: "leak", capture: { said: "$.content[0].text" } }, { ask: "${said}", expectTool: null }]);
  const model = await startModel(t, "openai", [{ text: "No." }], { key: KEY });
  const guard = `if (process.env.LOUPE_MODEL_KEY) process.exit(9); await import(${JSON.stringify(fickle[1])})`;
  await json(0, ["test", ...flags(model), "-e", `VAULT_KEY=${vault}`, "--", node, "--input-type=module", "-e", guard], { LOUPE_MODEL_KEY: KEY });
  assert.equal(model.requests[0].body.messages[0].content, "it is [redacted]");
});

test("a reworded description has a measured effect, or one within the noise", async (t) => {
  const { run, json, cwd } = project(t, [{ ask: "How many bolts?", expectTool: "stock.count" }]);
  const release = (description) => {
    const tools = [{ ...tool("stock.count", { z: { type: "string" }, a: { type: "string" } }), description }, tool("audit")];
    return canned(t, { "tools/list": { tools } });
  };
  const [old, now, snapshot] = [release("Counts the stock."), release("Does things."), join(cwd, "old.json")];
  await run(0, ["snapshot", "--lists-only", "--output", snapshot, ...old.args]);
  const byWording = (body) => calling(call(toolsOf(body)[0].description.includes("stock") ? "stock_count" : "audit"));
  const model = await startModel(t, "openai", byWording);
  const asking = (repeat) => [...flags(model), "--baseline", snapshot, "--repeat", String(repeat)];

  const [worse] = (await json(6, ["test", ...asking(5), ...now.args])).tests;
  assert.match(worse.reason, /0 of 5 runs.*audit in 5.*right in 5 of 5\. The new definitions do worse \(p = 0\.008\)/);
  assert.deepEqual([worse.model.baseline.right, worse.model.baseline.effect], [5, "worse"]);
  assert.equal(model.requests[1].text, model.requests[0].text.replace("Does things.", "Counts the stock."));

  const audit = await json(6, ["audit", "--tests", "loupe.tests.json", ...asking(2), ...now.args]);
  assert.match(audit.tests[0].reason, /within the noise: it takes 4 runs/);
  assert.match(audit.tests[0].command, /--baseline=.*old\.json/);
  const failing = await startModel(t, "openai", (_, at) => (at % 2 ? { status: 500 } : calling(call("stock_count"))));
  const [half] = (await json(6, ["test", ...flags(failing), "--baseline", snapshot, ...now.args])).tests;
  assert.match(half.reason, /in 1 of 1 run\..*nothing was seen.*were not compared/);
  const same = await json(0, ["test", ...asking(1), ...old.args]);
  assert.match(same.tests[0].reason, /baseline was not tried, since its tools and instructions are the same/);
  assert.equal([...old.methods(), ...now.methods()].includes("tools/call"), false);
});
