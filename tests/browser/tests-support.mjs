// Steps with tests in the page, on a FastMCP server over SQLite.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { button, fixture, openTab, python, region, seeText, tempDir } from "../support/index.mjs";
import { openWorkbench } from "../support/workbench.mjs";

export const orders = [python, fixture("servers/orders.py")];
export const fileOf = (tests) => `${JSON.stringify({ format: 1, tests }, null, 2)}\n`;

export function testSteps(page) {
  const [verdict, dialog, detail] = [region(page, "Verdict"), page.getByRole("dialog"), region(page, "Test")];
  const rows = page.getByRole("listbox", { name: "Tests" }).getByRole("option");

  /** `values` are the JSON pointers to tick. With none, the dialog's own choice stands. */
  async function save(name, values = [], scope = region(page, "Result")) {
    await button(scope, "Save as test").click();
    await dialog.getByLabel("Name", { exact: true }).fill(name);
    for (const pointer of values) await dialog.getByLabel(`Expect ${pointer}`, { exact: true }).click();
    await button(dialog, "Save test").dblclick();
    await dialog.waitFor({ state: "hidden" });
  }

  async function run(wanted, choice) {
    await openTab(page, "Tests");
    await button(page, "Run tests").click();
    if (choice) await button(dialog, choice).click();
    return seeText(verdict, wanted);
  }
  return { verdict, dialog, detail, rows, save, run, select: (name) => rows.filter({ hasText: name }).first().click() };
}

/** A bridge in a folder of its own, whose loupe.tests.json has `text`. */
export async function openOrders(t, { text, flags = [], server = orders, folder = tempDir(t), ...options } = {}) {
  const [file, record] = [join(folder, "loupe.tests.json"), join(tempDir(t), "calls.jsonl")];
  if (text) writeFileSync(file, text);
  const workbench = await openWorkbench(t, [...flags, ...server], { cwd: folder, env: { ORDERS_RECORD: record }, ...options });
  const called = () => (existsSync(record) ? readFileSync(record, "utf8").trim().split("\n").map((it) => JSON.parse(it).name) : []);
  return { ...workbench, ...testSteps(workbench.page), folder, file, called, read: () => readFileSync(file, "utf8") };
}
