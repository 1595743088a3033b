// Edit, restart, try: the page keeps the user's place.
import assert from "node:assert/strict";
import { test } from "node:test";
import { addPair, desk, dialog, inSettings, stored } from "../servers/desk-support.mjs";
import {
  button, choose, commandLine, connected, openLoupe, openTab, region, seeText, serverField, until,
} from "../support/index.mjs";

const idField = (page) => page.getByRole("tabpanel").getByRole("textbox", { name: /^id/ });

async function fillIn(page, tool, id) {
  await openTab(page, "Tools");
  await choose(page.getByRole("tabpanel"), tool);
  await idField(page).fill(id);
}

async function assertRuns(page, expected) {
  await connected(page);
  await button(page, "Run").click();
  await seeText(region(page, "Result"), expected);
}

test("a changed file restarts the server, and the page shows what changed", async (t) => {
  const server = desk(t);
  server.setTools([{ name: "get_order" }, { name: "list_orders" }, { name: "old_report" }]);
  const { page } = await openLoupe(t, ["--watch", server.source, "--", ...server.argv]);
  await fillIn(page, "get_order", "A-17");

  server.setTools([{ name: "get_order" }, { name: "list_orders", description: "Now paged." }, { name: "refund" }]);
  const changes = await seeText(region(page, "What changed"), "removed");
  assert.match(changes, /1 tool added:\s+refund\s+1 tool changed:\s+list_orders\s+1 tool removed:\s+old_report/);
  await assertRuns(page, "get_order ran on A-17");

  // One key restarts, and a restart that changes nothing says nothing.
  const initializations = () => server.record().filter(({ method }) => method === "initialize").length;
  const before = initializations();
  await page.getByRole("tab", { name: /^Tools/ }).press("r");
  await region(page, "What changed").waitFor({ state: "hidden" });
  assert.equal(initializations(), before + 1);
  await idField(page).press("Alt+r");
  await until(() => initializations() === before + 2);
  await assertRuns(page, "get_order ran on A-17");
});

test("a list refreshes when the server says that it has changed", async (t) => {
  const { page } = await openLoupe(t, desk(t).argv);
  await fillIn(page, "open_returns", "x");
  await button(page, "Run").click();
  await seeText(region(page, "What changed"), /added:\s+return_order\s+1 tool removed:\s+touch_order/);
  await button(region(page, "What changed"), "return_order").click();
  await seeText(page.getByRole("tabpanel").getByRole("option", { selected: true }), "return_order");
});

test("a reload returns to the server, the tool and its arguments", async (t) => {
  const server = desk(t);
  const { page } = await openLoupe(t, ["-e", "DESK_KEY=from-the-bridge", "--", ...server.argv]);
  await fillIn(page, "touch_order", "订单 9");
  await page.reload();
  await assertRuns(page, "touch_order ran on 订单 9");
  assert.equal(server.starts().at(-1).key, "from-the-bridge");
  assert.doesNotMatch(await stored(page), /from-the-bridge/);
});

test("after a reload, a value that was typed is asked for again", async (t) => {
  const server = desk(t);
  const { page } = await openLoupe(t);
  await serverField(page).fill(commandLine(server.argv));
  await inSettings(page, (settings) => addPair(settings, "Variable", "DESK_KEY", "typed-once"));
  await button(page, "Connect").click();
  await fillIn(page, "get_order", "B-2");
  await page.reload();
  await button(page, "Connect").click();
  assert.doesNotMatch(await stored(page), /typed-once/);
  await dialog(page, "Values for").getByLabel("ARGUMENT").fill(server.folder);
  await dialog(page, "Values for").getByLabel("DESK_KEY").fill("typed-twice");
  await button(page, "Continue").click();
  await assertRuns(page, "get_order ran on B-2");
  assert.equal(server.starts().at(-1).key, "typed-twice");
});

test("the palette finds a tool among thousands, and the sheet lists the keys", async (t) => {
  const server = desk(t);
  server.setTools(Array.from({ length: 3000 }, (_, number) => ({ name: `report_${number}` })));
  const { page } = await openLoupe(t, server.argv);
  await seeText(page.getByRole("tab", { name: /^Tools/ }), "3,000");
  await page.keyboard.press("Control+k");
  await dialog(page, "Command palette").getByRole("combobox").fill("rep 2718");
  await page.keyboard.press("Enter");
  const options = page.getByRole("tabpanel").getByRole("option");
  await seeText(options.and(page.locator("[aria-selected=true]")), "report_2718");
  assert.ok((await options.count()) < 100);

  await page.keyboard.press("?");
  await seeText(dialog(page, "Keyboard shortcuts"), /R\s+Restart/);
  await page.keyboard.press("Escape");
  await dialog(page).waitFor({ state: "detached" });
});
