// A real model through the page and the command line. scripts/local-model runs it, outside CI.
import assert from "node:assert/strict";
import { test } from "node:test";
import { modelSteps } from "../browser/model-support.mjs";
import { openOrders } from "../browser/tests-support.mjs";
import { orders, project } from "../cli/tests-support.mjs";
import { button, screenshot, seeText } from "../support/index.mjs";

const [url, model] = [process.env.LOUPE_MODEL_URL, "SmolLM2-360M-Instruct"];

for (const api of ["openai", "anthropic"]) {
  test(`${api}: in the page, it reads an order, and its write waits`, async (t) => {
    const { page, called } = await openOrders(t);
    const { chat, name, say, idle, callOf } = modelSteps(page);
    await name({ url }, { api, model });
    await say("Find order 42.", /tokens in/);
    await seeText(callOf("get_order"), /OK[\s\S]*99\.5/);
    await idle();
    t.diagnostic(await chat.innerText());
    await screenshot(page, `a local model, ${api}`);
    await button(page, "New conversation").click();
    await say("Cancel order 41.", /Waits for you/);
    await button(page, "Stop").click();
    assert.deepEqual(called(), ["get_order"]);
  });

  test(`${api}: on the command line, each of its choices is counted`, async (t) => {
    const { json, called } = project(t, [
      { ask: "What is the total of order 42?", expectTool: "get_order", expect: { "$.arguments.id": 42 } },
      { ask: "Cancel order 41.", expectTool: "cancel_order" },
      { ask: "Who is customer 7?", expectTool: "list_orders" },
    ]);
    const flags = ["--model-url", url, "--model", model, "--model-api", api, "--repeat", "2"];
    const { tests } = await json(6, ["test", ...flags, ...orders]);
    for (const { name, reason } of tests) t.diagnostic(`${name}: ${reason}`);
    assert.deepEqual(tests.map((it) => it.outcome), ["passed", "passed", "failed"]);
    assert.deepEqual(called(), []);
  });
}
