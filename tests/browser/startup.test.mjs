// The header is plain HTML. What is done in it before the wasm has come is kept.
import assert from "node:assert/strict";
import { test } from "node:test";
import { addPair, desk, dialog, httpDesk, inSettings } from "../servers/desk-support.mjs";
import {
  assertAccessible, button, commandLine, connected, openLoupe, openPage, screenshot, seeText, serveSite,
  startBridge, started, until,
} from "../support/index.mjs";

// Unlike the shared helpers, these do not wait for the wasm.
const field = (page) => page.getByLabel("Server URL or command", { exact: true });
const submitButton = (page) => page.locator("header [type=submit]");

/** Gives a function that lets the held download go on, and waits for the page to start. */
async function holdWasm(page) {
  const held = Promise.withResolvers();
  await page.route("**/loupe-page_bg.wasm", held.resolve, { times: 1 });
  return async () => {
    await (await held.promise).continue();
    await started(page).waitFor();
  };
}

async function openHeld(t, url, options) {
  const page = await openPage(t, "about:blank", options);
  const release = await holdWasm(page);
  await page.goto(url);
  return { page, release };
}

const fieldState = (page) =>
  field(page).evaluate((it) => [it.value, it.selectionStart, it.selectionEnd, it.matches(":focus")]);

const headerLook = (page) =>
  page.locator("header, header *").evaluateAll((all) =>
    all.map((it) => {
      const { color, background, opacity, font } = getComputedStyle(it);
      return [it.getBoundingClientRect().toJSON(), it.textContent, color, background, opacity, font];
    }),
  );

for (const [colorScheme, width] of [["light", 1440], ["dark", 1440], ["light", 390], ["dark", 390]]) {
  test(`the header looks the same before and after: ${colorScheme}, ${width} px`, async (t) => {
    const { page, release } = await openHeld(t, await serveSite(t), { colorScheme, viewport: { width, height: 800 } });
    const before = await headerLook(page);
    await assertAccessible(page);
    await screenshot(page, `start-up ${colorScheme} ${width} before`);
    await release();
    await screenshot(page, `start-up ${colorScheme} ${width} after`);
    assert.deepEqual(await headerLook(page), before);
    assert.equal(await page.getByRole("main").count(), 1);
  });
}

test("the text, the selection, the focus and the undo history are kept", async (t) => {
  const { page, release } = await openHeld(t, await serveSite(t));
  await field(page).pressSequentially("node server.js");
  for (const key of ["ArrowLeft", "Shift+ArrowLeft", "Shift+ArrowLeft"]) await page.keyboard.press(key);
  await release();
  await seeText(page.locator("#server-preview"), /Starts\s+node\s+server\.js/);
  assert.deepEqual(await fieldState(page), ["node server.js", 11, 13, true]);
  await page.keyboard.press("Control+z");
  assert.notEqual(await field(page).inputValue(), "node server.js");
});

test("a composition goes on, though the bridge opens its own server", async (t) => {
  const { page, release } = await openHeld(t, (await startBridge(t, desk(t).argv)).url);
  await field(page).pressSequentially("node ");
  const input = await page.context().newCDPSession(page);
  await input.send("Input.imeSetComposition", { text: "guitai", selectionStart: 6, selectionEnd: 6 });
  await release();
  await connected(page);
  await input.send("Input.insertText", { text: "柜台" });
  assert.deepEqual(await fieldState(page), ["node 柜台", 7, 7, true]);
  await seeText(page.locator("#server-preview"), "柜台");
});

test("Enter and Connect, however often pressed, connect once when the page is ready", async (t) => {
  const server = desk(t);
  const { page, release } = await openHeld(t, (await startBridge(t)).url);
  await field(page).fill(commandLine(server.argv));
  await field(page).press("Enter");
  await seeText(submitButton(page), "Waiting…");
  await seeText(page.getByRole("status"), "will connect as soon as it has loaded");
  await submitButton(page).dblclick();
  await release();
  await connected(page);
  assert.equal(await submitButton(page).innerText(), "Disconnect");
  assert.equal(server.starts().length, 1);
});

test("what is typed after Connect stays in the field, and is not started", async (t) => {
  const server = desk(t);
  const { page, release } = await openHeld(t, (await startBridge(t)).url);
  await field(page).fill(commandLine([...server.argv, "first"]));
  await submitButton(page).click();
  const next = commandLine([...server.argv, "second"]);
  await field(page).fill(next);
  await release();
  await connected(page);
  assert.equal(await field(page).inputValue(), next);
  assert.deepEqual(server.starts().map(({ words }) => words), [["first"]]);
});

test("an early Connect to the bridge's own server starts it once, and a bad one says why", async (t) => {
  const server = desk(t);
  const { page, release } = await openHeld(t, (await startBridge(t, server.argv)).url);
  await field(page).fill(commandLine(server.argv));
  await submitButton(page).click();
  await release();
  await connected(page);
  assert.equal(server.starts().length, 1);

  const releaseAgain = await holdWasm(page);
  await page.reload();
  await field(page).fill('node "my dir');
  await submitButton(page).click();
  await releaseAgain();
  await seeText(page.locator("#server-preview:visible"), "never closed");
  assert.equal(await submitButton(page).innerText(), "Connect");
});

for (const when of ["before", "after"]) {
  test(`a command that is submitted ${when} the wasm comes lacks the named server's environment`, async (t) => {
    const [named, typed] = [desk(t), desk(t)];
    const bridge = await startBridge(t, ["-e", "DESK_KEY=private", "--", ...named.argv]);
    const { page, release } = await openHeld(t, bridge.url);
    await field(page).fill(commandLine(typed.argv));
    if (when === "after") await release();
    await field(page).press("Enter");
    if (when === "before") await release();
    await page.getByRole("navigation", { name: "Open servers" }).waitFor();
    await until(() => named.starts().length > 0 && typed.starts().length > 0);
    assert.deepEqual([named.starts()[0].key, typed.starts()[0].key], ["private", undefined]);
  });
}

test("after a reload, early typing is not overwritten and gets no restored header", async (t) => {
  const server = await httpDesk(t);
  const { page } = await openLoupe(t, ["--header", "X-Team: blue", server.url]);
  await connected(page);
  const release = await holdWasm(page);
  await page.reload();
  await field(page).fill(`${server.url}?typed`);
  await release();
  await connected(page);
  assert.equal(await field(page).inputValue(), `${server.url}?typed`);
  await field(page).press("Enter");
  const typed = await until(() => server.requests().find(({ url }) => url.endsWith("?typed")));
  assert.deepEqual([server.requests()[0].headers["x-team"], typed.headers["x-team"]], ["blue", undefined]);
});

test("a link neither replaces early typing, nor starts on an early Enter in the empty field", async (t) => {
  const [server, site] = await Promise.all([httpDesk(t), serveSite(t)]);
  const link = `${site}?serverUrl=${server.url}`;
  const typing = await openHeld(t, link);
  await field(typing.page).fill("node mine.js");
  await typing.release();
  await seeText(typing.page.getByRole("tabpanel"), "Not started");
  assert.equal(await field(typing.page).inputValue(), "node mine.js");

  const { page, release } = await openHeld(t, link);
  await field(page).press("Enter");
  await release();
  await seeText(page.getByRole("tabpanel"), "Not started");
  // Selected, so that what the user was about to type replaces it.
  assert.deepEqual(await fieldState(page), [server.url, 0, server.url.length, true]);
  assert.deepEqual(server.requests(), []);
});

test("a bridge that answers late leaves the field and its settings alone", async (t) => {
  const site = await serveSite(t);
  const bridge = await startBridge(t, ["--allow-origin", new URL(site).origin]);
  const page = await openPage(t, site);
  await page.getByText("Pair this page with a bridge").click();
  await page.getByLabel("Bridge address").fill(bridge.url);
  await button(page, "Pair").click();
  await button(page, "Unpair").waitFor();

  bridge.child.kill("SIGSTOP");
  await page.goto(`${site}?demo`);
  await field(page).fill("node mine.js");
  await inSettings(page, (settings) => addPair(settings, "Variable", "MINE", "1"));
  bridge.child.kill("SIGCONT");
  await connected(page);
  assert.equal(await field(page).inputValue(), "node mine.js");
  await seeText(page.locator("#server-preview"), "Sets MINE");
});

for (const [form, text] of Object.entries({
  JSON: '{ // The team\'s\n"mcpServers": { "notes": { "command": "uvx" } } }',
  "a JSON member": ' "mcpServers": { "notes": { "command": "uvx" } }',
  TOML: '[mcp_servers.notes]\ncommand = "uvx"\n',
})) {
  test(`a configuration that is pasted early is imported, and other text is typed: ${form}`, async (t) => {
    const permissions = ["clipboard-read", "clipboard-write"];
    const { page, release } = await openHeld(t, await serveSite(t), { permissions });
    for (const pasted of ["node server.js", text]) {
      await page.evaluate((it) => navigator.clipboard.writeText(it), pasted);
      await field(page).press("Control+v");
    }
    await seeText(page.getByRole("status"), "pasted configuration");
    await release();
    await seeText(dialog(page, "Import servers"), "notes");
    assert.equal(await field(page).inputValue(), "node server.js");
  });
}

test("a site that lacks its wasm file says so, and keeps the text", async (t) => {
  const page = await openPage(t, "about:blank");
  const asked = Promise.withResolvers();
  await page.route("**/loupe-page_bg.wasm", asked.resolve);
  await page.goto(await serveSite(t, { files: { "loupe-page_bg.wasm": null } }));
  await field(page).fill("node server.js");
  await field(page).press("Enter");
  await (await asked.promise).continue();
  await seeText(page.getByRole("alert"), /could not start.*loupe-page_bg\.wasm answered 404/);
  await field(page).press("Enter");
  assert.equal(await field(page).inputValue(), "node server.js");
  assert.deepEqual([await submitButton(page).innerText(), await submitButton(page).isEnabled()], ["Connect", false]);
  await assertAccessible(page);
  await screenshot(page, "start-up failed");
});
