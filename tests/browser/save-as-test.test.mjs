// Making tests by clicking, and running the same file in the page and in the terminal.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { stored } from "../servers/desk-support.mjs";
import {
  assertAccessible, button, commandLine, connect, connected, fixture, loupe, node, openPage, openTab, region, screenshot,
  seeText, serveSite,
} from "../support/index.mjs";
import { compose, frames } from "./frames-support.mjs";
import { openOrders, orders, testSteps } from "./tests-support.mjs";

test("five tests made by clicking pass in the terminal, and catch the next release", async (t) => {
  const { page, use, shows, save, run, dialog, detail, verdict, rows, select, folder, read, called } = await openOrders(t);
  await use("get_order", { id: "42" });
  await shows("99.5");
  await save("order 42 keeps its total", ["/structuredContent/total", "/content/0/text/status"]);
  await use("list_orders");
  await shows("paid");
  await save("the oldest order is first");
  await use("get_status");
  await shows("requestId");
  await button(region(page, "Result"), "Save as test").click();
  await seeText(dialog, /Left out, as it changes by itself: .*\$\.structuredContent\.time, \$\.structuredContent\.requestId/);
  await assertAccessible(page);
  await screenshot(page, "save as test");
  await button(dialog, "Save test").click();
  await use("handbook", {}, "Resources");
  await shows("Paid orders");
  await save("the handbook");
  await use("get_order", { id: "0" });
  await shows("There is no 0");
  await save("an unknown order is refused", ["/content/0/text"]);

  assert.deepEqual(JSON.parse(read()).tests[0], {
    name: "order 42 keeps its total",
    tool: "get_order",
    arguments: { id: 42 },
    expect: { "$.content[0].text | $.status": "paid", "$.structuredContent.total": 99.5 },
  });
  await run(/^Pass 5 passed\.$/);
  const inTerminal = async (...flags) => {
    const { code, stdout } = await loupe(["test", "--format", "json", ...flags, ...orders], { cwd: folder });
    return [code, ...JSON.parse(stdout).tests.map((it) => it.outcome)];
  };
  const inPage = () => rows.getByRole("img").evaluateAll((all) => all.map((it) => it.ariaLabel));
  assert.deepEqual(await inTerminal(), [0, ...(await inPage())]);
  assert.deepEqual(await inTerminal("--protocol-era", "legacy"), [0, ...(await inPage())]);

  await connect(page, `ORDERS_RELEASE=2 ${commandLine(orders)}`);
  await seeText(page.locator(".status[role=status]"), /orders 2/);
  await run(/^Fail 3 passed, 2 failed\.$/);
  assert.deepEqual(await inTerminal("-e", "ORDERS_RELEASE=2"), [6, "failed", "failed", "passed", "passed", "passed"]);
  assert.deepEqual(await inPage(), ["failed", "failed", "passed", "passed", "passed"]);
  await seeText(detail, /\$\.structuredContent\.total\s+Expected\s+99\.5\s+Got\s+74\.75/);
  await button(detail, "$.structuredContent.total").click();
  await seeText(frames(page).locator(".tree-row.current"), /total: 74\.75/);
  await assertAccessible(page);
  await screenshot(page, "a failed test");
  for (const format of ["HTML", "Markdown", "JSON", "JUnit", "Text"]) {
    const [download] = await Promise.all([page.waitForEvent("download"), page.getByLabel("Download report").selectOption(format)]);
    assert.match(readFileSync(await download.path(), "utf8"), /fail[\s\S]*order 42 keeps its total[\s\S]*99\.5[\s\S]*74\.75/i, format);
  }
  await select("oldest");
  await seeText(detail, "The same elements, in another order.");

  for (const name of ["oldest", "order 42"]) {
    await select(name);
    await button(detail, "Update expected values").click();
    await seeText(page.locator(".toasts"), new RegExp(`Updated .*${name}`));
  }
  assert.match(read(), /"\$\.structuredContent\.total": 74\.75/);
  await seeText(verdict, /^Earlier: .*The tests have changed since/);
  await run(/^Pass 5 passed\.$/);
  assert.ok(!called().includes("cancel_order"));
});

test("a call that writes is saved without being sent again", async (t) => {
  const { page, use, shows, press, dialog, read, called } = await openOrders(t);
  await use("get_order", { id: "41" });
  await openTab(page, "Compose");
  await compose(page, "tools/call", '{"name":"cancel_order","arguments":{"id":41}}');
  await button(page, "Send").click();
  await press("Call it");
  await shows("cancelled");
  await button(page.getByRole("tabpanel"), "Save as test").click();
  await seeText(dialog, "cancel_order is not marked read-only");
  await dialog.getByText("status").last().click();
  await button(dialog, "Save test").click();
  await dialog.waitFor({ state: "hidden" });
  assert.equal(Object.values(JSON.parse(read()).tests[0].expect)[0], "cancelled");
  assert.deepEqual(called(), ["get_order", "cancel_order"]);
});

for (const era of ["legacy", "modern"]) {
  test(`what the user answered becomes the test's script, in the ${era} era`, async (t) => {
    const { use, shows, question, save, run, read } = await openOrders(t, { flags: ["--protocol-era", era] });
    await use("quote_delivery", { id: "42" });
    await question.getByRole("textbox").fill("Lyon");
    await question.locator("button.primary").click();
    await shows("Lyon");
    await save("delivery");
    assert.deepEqual(JSON.parse(read()).tests[0].answers, { elicitation: [{ action: "accept", content: { value: "Lyon" } }] });
    await run(/^Pass 1 passed/);
    // The user is asked again once the tests have ended.
    await use("quote_delivery", { id: "42" });
    await question.getByRole("textbox").waitFor();
  });
}

test("a frame becomes a test, with a placeholder for its password", async (t) => {
  const { page, run, dialog, read, folder } = await openOrders(t, { server: [node, fixture("servers/leaky.mjs")] });
  await openTab(page, "Compose");
  await compose(page, "tools/call", '{"name":"login","arguments":{"user":"ann","password":"swordfish"}}');
  await button(page, "Send").click();
  await frames(page).getByRole("option", { name: /login/ }).last().click();
  await button(frames(page), "Save as test").click();
  await dialog.getByRole("tab", { name: "Whole answer" }).click();
  await seeText(dialog, /"password": "\$\{PASSWORD\}"[\s\S]*ann has 9 letters/);
  await button(dialog, "Save test").click();
  await run(/^Pass 1 passed/, "Run them too");
  assert.doesNotMatch(read() + (await stored(page)), /swordfish/);
  const args = ["test", "--allow-writes", node, fixture("servers/leaky.mjs")];
  assert.equal((await loupe(args, { cwd: folder, env: { PASSWORD: "swordfish" } })).code, 0);

  await page.reload();
  await connected(page);
  await run(/^Incomplete 1 skipped/, "Run them too");
  await region(page, "Variables").getByLabel("PASSWORD").fill("tiger");
  await run(/^Fail 1 failed/, "Run them too");
});

test("saved calls of format 1 become tests once, and open in Compose", async (t) => {
  const page = await openPage(t, `${await serveSite(t)}?demo=clean`);
  const calls = readFileSync(fixture("fixtures/storage/calls-format-1.json"), "utf8");
  await page.evaluate((text) => localStorage.setItem("loupe.calls", text), calls);
  const { rows, select, detail } = testSteps(page);
  await openTab(page, "Tests");
  await seeText(rows, /^broken\s+回声$/);
  const kept = await page.evaluate(() => [localStorage.getItem("loupe.calls"), localStorage.getItem("loupe.tests")]);
  assert.equal(kept[0], null);
  assert.deepEqual(JSON.parse(kept[1]), JSON.parse(readFileSync(fixture("fixtures/storage/tests-format-1.json"), "utf8")));
  await page.reload();
  await seeText(rows, /^broken\s+回声$/);
  await button(detail, "To Compose").click();
  assert.equal(await page.getByLabel("Bytes to send").inputValue(), '{"jsonrpc":\\xff');
  await openTab(page, "Tests");
  await select("回声");
  await button(detail, "To Compose").click();
  assert.match(await page.getByRole("textbox", { name: "_meta" }).inputValue(), /from-meta/);
});
