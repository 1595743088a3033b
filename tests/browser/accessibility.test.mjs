// The main job by keyboard alone, and axe-core on every screen in both themes.
import assert from "node:assert/strict";
import { test } from "node:test";
import { dialog, dropFile } from "../servers/desk-support.mjs";
import {
  assertAccessible, button, commandLine, connect, connected, openLoupe, openTab, region, screenshot,
  seeText, servers,
} from "../support/index.mjs";

/** Presses Tab until the focus is on the element. */
async function tabTo(page, locator) {
  await locator.waitFor();
  for (let presses = 0; presses < 60; presses++) {
    if (await locator.evaluate((element) => element === document.activeElement)) return;
    await page.keyboard.press("Tab");
  }
  assert.fail(`Tab never reaches ${locator}`);
}

test("the main job works by keyboard alone", async (t) => {
  const { page } = await openLoupe(t);
  const { keyboard } = page;
  const screen = page.getByRole("tabpanel");
  await tabTo(page, page.getByLabel("Server URL or command"));
  await keyboard.insertText(commandLine(servers.modern));
  await keyboard.press("Enter");
  await connected(page);

  async function use(tab, field, text, action, expected) {
    await tabTo(page, page.getByRole("tablist", { name: "Screens" }).getByRole("tab", { selected: true }));
    await keyboard.press("ArrowRight");
    await seeText(page.getByRole("tab", { selected: true }).first(), tab);
    await screen.getByRole("option").first().waitFor();
    await tabTo(page, screen.getByRole("listbox").first());
    await keyboard.press("Home");
    if (field) {
      await tabTo(page, screen.getByLabel(field, { exact: true }));
      await keyboard.type(text);
    }
    await tabTo(page, button(screen, action));
    await keyboard.press("Enter");
    await seeText(region(page, "Result"), expected);
  }
  await use("Tools", "part", "bolt", "Run", "400");
  await use("Resources", null, "", "Read", "Open from six");
  await use("Prompts", "part", "nut", "Get", "Order more of nut.");

  await keyboard.press("Alt+g");
  await tabTo(page, region(page, "Frames").getByRole("listbox"));
  await keyboard.press("End");
  await seeText(region(page, "Frames"), "jsonrpc");
  await keyboard.press("5");
  await tabTo(page, button(screen, "Run audit").first());
  await keyboard.press("Enter");
  AUDIT_DONE
});

for (const colorScheme of ["light", "dark"]) {
  test(`axe-core finds nothing serious in the ${colorScheme} theme`, async (t) => {
    const { page } = await openLoupe(t, [], { colorScheme });
    const screen = page.getByRole("tabpanel");
    const faults = [];
    async function check(name) {
      await screenshot(page, `${name}-${colorScheme}`);
      await assertAccessible(page).catch((error) => faults.push({ name, found: error.actual ?? error }));
    }
    async function checkDialog(name, title) {
      await dialog(page, title).waitFor();
      await check(name);
      await page.keyboard.press("Escape");
      await dialog(page).waitFor({ state: "detached" });
    }

    await button(page, "Settings").click();
    await checkDialog("settings", "Settings");
    await dropFile(page, "mcp.json", '{"mcpServers":{"订单":{"command":"uvx","env":{"KEY":"k"}},"odd":{}}}');
    await button(page, "Import 1 server").waitFor();
    await check("import");
    await button(page, "Import 1 server").click();
    await check("start");
    await connect(page, "no-such-command-anywhere");
    await seeText(screen, "PATH");
    await check("failure");

    await connect(page, "loupe:flawed-demo");
    await connected(page);
    await check("overview");
    for (const [tab, action] of [["Tools", "Run"], ["Resources", "Read"], ["Prompts", "Get"]]) {
      await openTab(page, tab);
      await screen.getByRole("option").first().click();
      await button(screen, action).click();
      await seeText(region(page, "Result"), /\d ms|\d s\b|anyway|error/i);
      await region(page, "Frames").getByRole("option").last().click();
      await check(tab);
    }
    await openTab(page, "Audit");
    await button(screen, "Run audit").first().click();
    await seeText(page.getByRole("tab", { name: /^Audit/ }), /\d/);
    await check("Audit");
    for (const tab of ["Logs", "Compose"]) {
      await openTab(page, tab);
      await check(tab);
    }
    await button(page, "Save server").click();
    await checkDialog("save", "Save");
    await button(page, "Command palette").click();
    await checkDialog("palette", "Command palette");
    await page.keyboard.press("?");
    await checkDialog("help", "Keyboard shortcuts");
    assert.deepEqual(faults, []);
  });
}
