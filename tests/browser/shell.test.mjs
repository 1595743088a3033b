// The page's frame: the start screen, the field, the settings and the overview.
import assert from "node:assert/strict";
import { test } from "node:test";
import { addPair, desk, dialog, httpDesk, inSettings } from "../servers/desk-support.mjs";
import {
  button, commandLine, connect, connected, openLoupe, openPage, openTab, region, seeText,
  serveSite, serverField, servers, until,
} from "../support/index.mjs";

test("with no bridge, a command gets the line that starts one, without its secrets", async (t) => {
  const page = await openPage(t, await serveSite(t));
  await connect(page, "node server.js --api-key hunter2");
  await seeText(page.getByRole("tabpanel"), 'stdio-bridge -- node server.js --api-key "${API_KEY:?}"');
});

test("the server on the bridge's command line opens, with its handshake in sight", async (t) => {
  const server = desk(t);
  const { page } = await openLoupe(t, server.argv);
  assert.match(await connected(page), /desk 1\.4\.0\s+· 2025-11-25 · stdio, via bridge/);
  await seeText(region(page, "Instructions"), "Look an order up first.");
  await seeText(region(page, "Capabilities"), /tools\s+listChanged/);
  await seeText(page.getByRole("tabpanel"), /4\s+tools\s+1 read-only/);

  await region(page, "Handshake").getByRole("button", { name: "notifications/initialized" }).click();
  const selectedFrame = region(page, "Traffic").getByRole("option", { selected: true });
  await seeText(selectedFrame, "notifications/initialized");

  await button(page, "Ping").click();
  await seeText(region(page, "Identity"), "Answered in");
  assert.equal(server.record().at(-1).method, "ping");

  await button(page, "Disconnect").click();
  await seeText(page.getByRole("alert"), "You disconnected");
});

test("a modern server's overview explains that there is no handshake", async (t) => {
  const { page } = await openLoupe(t, servers.modern);
  await seeText(region(page, "Handshake"), /server\/discover[\s\S]*no initialize/);
  await button(page, "Ping").click();
  await seeText(region(page, "Identity"), "Answered in");
});

test("a command's words are shown first, and arrive with their settings", async (t) => {
  const server = desk(t);
  const { page } = await openLoupe(t);
  await serverField(page).fill('node "my dir');
  await seeText(page.locator("#server-preview"), "never closed");
  await serverField(page).fill(`${commandLine(server.argv)} "my dir/s.js" --label 'two words'`);
  const words = page.getByRole("list", { name: "Words" }).getByRole("listitem");
  await until(async () => (await words.count()) === 6);
  assert.deepEqual(await words.allInnerTexts(), [...server.argv, "my dir/s.js", "--label", "two words"]);

  await inSettings(page, async (settings) => {
    await button(settings, "Add argument").click();
    await settings.getByLabel("Argument 6", { exact: true }).fill(`it's "C:\\x"`);
    await addPair(settings, "Variable", "DESK_KEY", "b=c");
    await settings.getByLabel("Working folder").fill(server.source);
    await settings.getByLabel("Protocol").selectOption("2025-03-26");
  });
  assert.deepEqual(server.starts(), []);
  await button(page, "Connect").click();
  assert.match(await connected(page), /2025-03-26/);
  const sent = ["my dir/s.js", "--label", "two words", `it's "C:\\x"`];
  assert.deepEqual(server.starts(), [{ words: sent, cwd: server.source, key: "b=c" }]);
});

test("headers go by the chosen route, and do not follow the user to another server", async (t) => {
  const [first, second] = await Promise.all([httpDesk(t), httpDesk(t, { env: { DESK_NAME: "柜台" } })]);
  const { page, bridge } = await openLoupe(t);
  await serverField(page).fill(first.url);
  await inSettings(page, async (settings) => {
    await addPair(settings, "Header", "X Team", "blue");
    await seeText(settings.getByRole("alert"), "not a valid header name");
    await settings.getByLabel("Header 1 name").fill("X-Team");
    await settings.getByLabel("Bearer token").fill("open-sesame");
  });
  await button(page, "Connect").click();
  assert.match(await connected(page), /HTTP, via bridge/);
  const { headers } = first.requests()[0];
  assert.deepEqual([headers["x-team"], headers.authorization], ["blue", "Bearer open-sesame"]);

  await serverField(page).fill(second.url);
  await seeText(page.locator("#server-preview"), "are not used here");
  await inSettings(page, (settings) => settings.getByLabel("Send requests").selectOption("Direct from this page"));
  await button(page, "Connect").click();
  await seeText(page.locator(".status"), /柜台.*HTTP, direct/s);
  assert.equal(second.requests()[0].headers.origin, bridge.origin);
  assert.doesNotMatch(JSON.stringify(second.record()), /open-sesame|blue/);

  // Both are open, and each keeps its own tab.
  await openTab(page, "Tools");
  const open = page.getByRole("navigation", { name: "Open servers" });
  await button(open, "desk").click();
  await seeText(region(page, "Identity"), "via bridge");
  assert.equal(await serverField(page).inputValue(), first.url);
  await button(open, "Close desk").click();
  await seeText(page.getByRole("tab", { selected: true }).first(), "Tools");
  assert.equal(await serverField(page).inputValue(), second.url);
});

test("the timeout in Settings ends a wait for a silent server", async (t) => {
  const { page } = await openLoupe(t);
  await inSettings(page, (settings) => settings.getByLabel("Timeout").fill("1"));
  await connect(page, [process.execPath, "-e", "process.stdin.resume()"]);
  await seeText(page.locator(".status"), "Failed");
  await seeText(page.getByRole("tabpanel"), /\b1 s/);
});

test("a page that panics says so, and Reload brings it back", async (t) => {
  const page = await openPage(t, await serveSite(t));
  await button(page, "Try the demo server").click();
  await connected(page);
  // Leptos panics when the browser cannot make an element.
  await page.evaluate(() => {
    Document.prototype.createElement = () => {
      throw new RangeError("no room for an element");
    };
  });
  await button(page, "Settings").click();
  await seeText(page.getByRole("alertdialog"), "Loupe has stopped");
  await Promise.all([page.waitForEvent("load"), button(page, "Reload").click()]);
  await connected(page);
  assert.notEqual(page.problems.splice(0).length, 0);
  assert.equal(await dialog(page).count(), 0);
});
