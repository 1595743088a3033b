// The server inside the page, as a visitor with no server and no bridge uses it.
import assert from "node:assert/strict";
import { test } from "node:test";
import { dialog } from "../servers/desk-support.mjs";
import {
  button, choose, connected, openPage, openTab, region, seeText, serveSite, useItem,
} from "../support/index.mjs";

async function audit(page) {
  const screen = page.getByRole("tabpanel");
  await openTab(page, "Audit");
  await screen.getByLabel("Scope").selectOption("Also call read-only tools");
  await button(screen, "Run audit").click();
  await button(page, "Call and audit").click();
  return seeText(screen, /\d errors?\s+\d+ warnings?/);
}

test("the demo passes the audit, and shows results, questions and changes", async (t) => {
  const page = await openPage(t, await serveSite(t));
  await button(page, "Try the demo server").click();
  assert.match(await connected(page), /in this page/);
  assert.match(await audit(page), /\b0 errors\s+0 warnings/);

  await useItem(page, "Tools", "get_order", { id: "A-1002" }, "明华五金");
  await useItem(page, "Tools", "count_stock", { millisecondsPerPart: "0" }, /rivet\W+2500/);
  await useItem(page, "Tools", "show_floor_plan", {}, "depot://stock");
  await useItem(page, "Tools", "open_returns_desk", {}, "The returns desk is open");
  await useItem(page, "Tools", "return_order", { id: "A-1002" }, "returned");
  await useItem(page, "Resources", "orders/", { id: "A-1002" }, "returned");
  await useItem(page, "Prompts", "reorder_part", { part: "hinge" }, "a friendly letter");

  await openTab(page, "Tools");
  await choose(page, "draft_apology");
  await page.getByRole("textbox", { name: /^id/ }).fill("A-1001");
  await button(page, "Run").click();
  await dialog(page).getByRole("textbox", { name: /^text/ }).fill("We are sorry.");
  await button(dialog(page), "Send").click();
  await seeText(region(page, "Result"), "Draft: We are sorry.");
});

test("the audit finds the flawed demo's mistakes in every group", async (t) => {
  const page = await openPage(t, `${await serveSite(t)}?demo=flawed`);
  await audit(page);
  const findings = await region(page, "Findings").innerText();
  const planted = `stdout-pollution schema-invalid annotation-conflict hidden-text ghost-tool
    output-schema resource-unreadable prompt-role prompt-placeholder`.split(/\s+/);
  assert.deepEqual(planted.filter((rule) => !findings.includes(rule)), []);
});
