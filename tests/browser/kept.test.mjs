// What the user typed or saved stays, and stays with its own server.
import assert from "node:assert/strict";
import { mkdirSync, readFileSync } from "node:fs";
import { request as forward } from "node:http";
import { join } from "node:path";
import { test } from "node:test";
import { addPair, desk, dialog, dropFile, httpDesk, inSettings, lock, stored } from "../servers/desk-support.mjs";
import {
  assertAccessible, button, choose, commandLine, connect, connected, fixture, openLoupe, openPage, openTab, region,
  screenshot, seeText, serve, serverField, serveSite, startBridge, until,
} from "../support/index.mjs";
import { compose, exportLog, frames, openChatty } from "./frames-support.mjs";

const saved = (page) => region(page, "Saved servers");
const chips = (page) => page.getByRole("navigation", { name: "Open servers" });

async function importServers(page, mcpServers, { keeps = true } = {}) {
  await button(page, "Connect").or(button(page, "Disconnect")).waitFor();
  await dropFile(page, "mcp.json", JSON.stringify({ mcpServers }));
  const confirm = dialog(page).getByRole("button", { name: /^Import \d/ });
  await confirm.waitFor();
  if (keeps) await dialog(page).getByLabel("Also store every value").check();
  await confirm.click();
}

const entry = ({ argv: [command, ...args] }, more) => ({ command, args, ...more });

async function open(page, name) {
  await page.getByTitle("All servers").click();
  await saved(page).getByRole("button", { name: new RegExp(`^${name} `) }).click();
  await connected(page);
}

async function select(page, tool) {
  await openTab(page, "Tools");
  await choose(page.getByRole("tabpanel"), tool);
  await page.getByRole("heading", { name: tool }).waitFor();
}

test("each row's and each dialog's buttons are its own, whatever stood there before", async (t) => {
  const server = desk(t);
  const { page } = await openLoupe(t, [], { permissions: ["clipboard-read", "clipboard-write"] });
  await seeText(page, /This bridge is on port \d+/);
  await importServers(page, Object.fromEntries(["a", "b", "c"].map((it) => [it, entry(server, { env: { DESK_KEY: `key-of-${it}` } })])));
  for (const name of ["a", "b"]) {
    await button(page, `Forget ${name}`).click();
    await button(dialog(page, `Forget ${name}?`), "Forget").click();
  }
  await button(page, "Copy c as an mcpServers entry").click();
  await button(dialog(page), "Close").click();
  await button(page, "Import servers…").click();
  await dialog(page).getByLabel("Configuration").fill(JSON.stringify({ mcpServers: { d: entry(server) } }));
  await button(page, "Continue").click();
  await seeText(dialog(page), "Import 1 server");
  await button(dialog(page), "Close").click();
  await button(page, "Edit c").click();
  await button(page, "Save server…").click();
  await button(dialog(page, "Save this server"), "Close").click();
  await button(page, "Command palette").click();
  await dialog(page).getByRole("combobox").fill("Settings");
  await page.keyboard.press("Enter");
  await button(dialog(page, "Settings"), "Close").click();
  await dialog(page).waitFor({ state: "detached" });
});

test("stored values outlast a second import, a replacement and an edit", async (t) => {
  const server = desk(t);
  const { page } = await openLoupe(t);
  const servers = { shop: entry(server, { env: { DESK_KEY: "Zq81mN4vXw7Lp0Rt5Yb3K" } }) };
  await importServers(page, servers);
  await importServers(page, servers, { keeps: false });
  await button(page, "Edit shop").click();
  await dialog(page).getByLabel("Working folder").fill(server.source);
  await button(page, "Done").click();
  await page.reload();
  await open(page, "shop");
  await button(page, "Save server").click();
  await button(dialog(page), "Replace").click();
  await button(page, "Disconnect").click();
  await page.goto(page.url());
  await open(page, "shop");
  assert.deepEqual(server.starts().map(({ key, cwd }) => [key, cwd]), Array(2).fill([servers.shop.env.DESK_KEY, server.source]));
});

test("another folder or token is another server, with no results and no consent", async (t) => {
  const [local, remote] = [desk(t), await httpDesk(t)];
  const folders = ["north", "south"].map((name) => join(local.folder, name));
  for (const folder of folders) mkdirSync(folder);
  const { page } = await openLoupe(t);
  const variants = [
    ...folders.map((folder) => [commandLine(local.argv), "Working folder", folder]),
    ...["one", "two"].map((name) => [remote.url, "Bearer token", `token-${name}-4711`]),
  ];
  for (const [text, label, value] of variants) {
    await serverField(page).fill(text);
    await inSettings(page, (settings) => settings.getByLabel(label).fill(value));
    await button(page, "Connect").click();
    await connected(page);
    await select(page, "drop_order");
    await seeText(region(page, "Result"), "No result yet");
    await button(page, "Run").click();
    await button(dialog(page), "Call it").click();
    await seeText(region(page, "Result"), "drop_order ran");
  }
  await seeText(chips(page), /desk \(north\)\s+desk \(south\)\s+desk \(3\)\s+desk \(4\)/);
  await screenshot(page, "servers of one name");
});

test("a rotated key keeps the lock and the ignore list, and a corrected program its folder", async (t) => {
  const server = desk(t);
  const { page } = await openLoupe(t);
  const options = async () => {
    await openTab(page, "Audit");
    await openTab(page, "Options");
    return page.getByLabel("Ignore");
  };
  const command = (key) => commandLine([...server.argv, "--api-key", key]);
  await serverField(page).fill(`mistyped${command("first-key-4711")}`);
  await inSettings(page, (settings) => settings.getByLabel("Working folder").fill(server.source));
  await connect(page, command("first-key-4711"));
  await connected(page);
  assert.equal(server.starts()[0].cwd, server.source);
  await lock(page).click();
  await (await options()).fill("tool-description");
  await page.keyboard.press("Tab");

  await page.goto(page.url());
  await serverField(page).fill(command("second-key-0815"));
  await inSettings(page, (settings) => settings.getByLabel("Working folder").fill(server.source));
  await button(page, "Connect").click();
  await connected(page);
  assert.equal(await lock(page).getAttribute("aria-checked"), "true");
  assert.equal(await (await options()).inputValue(), "tool-description");
});

test("a changed variable is not put back by a reload", async (t) => {
  const server = desk(t);
  const { page } = await openLoupe(t, ["-e", "DESK_KEY=production", ...server.argv]);
  await connected(page);
  await inSettings(page, (settings) => settings.getByLabel("Variable 1 value").fill("staging"));
  await button(page, "Restart").click();
  await until(() => server.starts().length === 2);
  await page.reload();
  await button(page, "Connect").click();
  await dialog(page, "Values for").getByLabel("ARGUMENT").fill(server.folder);
  await button(page, "Continue").click();
  await connected(page);
  assert.deepEqual(server.starts().map(({ key }) => key), ["production", "staging", "staging"]);
});

test("a reload and Back keep the servers, large arguments, a draft and an opened log", async (t) => {
  const server = desk(t);
  const { page } = await openLoupe(t, server.argv);
  await connected(page);
  const large = JSON.stringify({ id: "x".repeat(300_000) });
  await select(page, "get_order");
  await page.getByRole("tab", { name: "JSON" }).first().click();
  await page.getByLabel("Arguments as JSON").fill(large);
  await compose(page, "my/method", '{"half":');
  await dropFile(page, "old.jsonl", readFileSync(fixture("fixtures/logs/format-1.jsonl"), "utf8"));
  await seeText(page.locator(".status"), "Saved log");
  const listed = await seeText(frames(page).locator(".tally"), /[1-9]\d* frames/);
  await until(async () => (await stored(page)).includes("opened-log/"));

  const elsewhere = await serve(t, (_, response) => response.end("elsewhere"));
  for (const leave of [() => page.reload(), () => page.goto(elsewhere).then(() => page.goBack())]) {
    await leave();
    await seeText(frames(page).locator(".tally"), listed);
  }
  await button(chips(page), "desk").click();
  await connected(page);
  assert.equal(await page.getByRole("textbox", { name: "Params" }).inputValue(), '{"half":');
  await openTab(page, "Tools");
  await button(page, "Run").click();
  await until(() => server.record().at(-1).params?.arguments?.id?.length === 300_000);
});

test("an export with every other line deleted opens, and blames nothing on memory", async (t) => {
  const page = await openChatty(t);
  const [heading, line] = (await exportLog(page)).text.split("\n");
  const lines = Array.from({ length: 3000 }, (_, at) => JSON.stringify({ ...JSON.parse(line), frame: 2 * at, partner: undefined }));
  await dropFile(page, "thinned.jsonl", [heading, ...lines].join("\n"));
  await seeText(frames(page), /5,999 frames[\s\S]*1 frames? (is|are) not in this file/);
});

test("a pasted configuration may begin with a comment, or be TOML", async (t) => {
  const { page } = await openLoupe(t);
  for (const text of [
    '// Ours\n{ "mcpServers": { "a": { "command": "zq" } } }',
    '/* Ours\n */ { "mcpServers": { "a": { "command": "zq" } } }',
    '# Ours\nmodel = "m"\n[mcp_servers.a]\ncommand = "zq"',
  ]) {
    await serverField(page).evaluate((field, text) => {
      const clipboardData = new DataTransfer();
      clipboardData.setData("text/plain", text);
      field.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true }));
    }, text);
    await seeText(dialog(page), "Import 1 server");
    await button(dialog(page), "Close").click();
  }
});

test("the pairing command, run as it is shown, starts the server that was asked for", async (t) => {
  const argv = [process.execPath, fixture("servers/modern.mjs")];
  const page = await openPage(t, await serveSite(t));
  const pair = async (args) => {
    await page.getByLabel("Bridge address").fill((await startBridge(t, args)).url);
    await button(page, "Pair").click();
  };
  await connect(page, argv);
  await page.getByText("Pair this page with a bridge").click();
  const shown = await page.locator(".pairing pre").innerText();
  await pair(["--allow-origin", new URL(page.url()).origin]);
  await seeText(region(page, "Diagnosis"), shown);

  const second = await startBridge(t, shown.split(" ").slice(2));
  await page.getByTitle("All servers").click();
  await button(page, "Unpair").click();
  await page.getByText("Pair this page with a bridge").click();
  await page.getByLabel("Bridge address").fill(second.url);
  await button(page, "Pair").click();
  await connect(page, argv);
  await connected(page);
});

/** The URL of a server without OAuth. It answers 401 with `refusal(headers)`, unless that is null. */
async function guarded(t, refusal) {
  const remote = await httpDesk(t);
  const origin = await serve(t, (request, response) => {
    const { method, headers, url } = request;
    if (url !== "/mcp") return response.writeHead(404).end();
    const body = refusal(headers);
    if (body !== null) return response.writeHead(401).end(body);
    request.pipe(forward(remote.url, { method, headers }, (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers))));
  });
  return `${origin}/mcp`;
}

test("a server that takes a plain token is given one in the dialog", async (t) => {
  const url = await guarded(t, ({ authorization }) => (authorization === "Bearer plain-4711" ? null : ""));
  const { page } = await openLoupe(t);
  await connect(page, url);
  await dialog(page, "Sign in").getByLabel("Bearer token").fill("plain-4711");
  await screenshot(page, "plain token");
  await button(page, "Use this token").click();
  await connected(page);
});

test("a server that takes an API key leads to Settings, in its own words", async (t) => {
  const url = await guarded(t, ({ "x-api-key": key }) => {
    if (key === "right-4711") return null;
    return key ? `<b>Invalid key</b> ${key}` : "Missing X-API-Key";
  });
  const { page } = await openLoupe(t);
  await connect(page, url);
  const [prompt, settings] = [dialog(page, "Sign in"), dialog(page, "Settings")];
  await seeText(prompt, "Missing X-API-Key");
  await screenshot(page, "api key missing");
  await button(prompt, "Add an API key").click();
  await addPair(settings, "Header", "X-API-Key", "wrong-4711");
  await button(settings, "Done").click();
  await seeText(region(page, "Diagnosis"), /Missing X-API-Key[\s\S]*add it as a header/);
  await screenshot(page, "api key diagnosis");
  await button(page, "Try again").click();
  assert.doesNotMatch(await seeText(prompt, /<b>Invalid key<\/b>[\s\S]*were not enough/), /wrong-4711/);
  await assertAccessible(page);
  await screenshot(page, "api key wrong");
  await button(prompt, "Sign in").click();
  await seeText(region(page, "Diagnosis"), /Invalid key[\s\S]*If one is an API key/);
  await button(page, "Change settings").click();
  await settings.getByLabel("Header 1 value").fill("right-4711");
  await button(settings, "Done").click();
  await button(page, "Try again").click();
  await connected(page);
});

test("a reload keeps no password among the arguments, and says so", async (t) => {
  const { page } = await openLoupe(t, desk(t).argv);
  await connected(page);
  await compose(page, "tools/call", '{"name":"get_order","arguments":{"id":"7","password":"hunter-4711"}}');
  await page.reload();
  await seeText(page.locator(".toasts"), "looked like credentials were not kept");
  const params = JSON.parse(await page.getByRole("textbox", { name: "Params" }).inputValue());
  assert.deepEqual(params.arguments, { id: "7" });
});

test("whatever takes the place of a draft or a server can be undone", async (t) => {
  const server = desk(t);
  const { page } = await openLoupe(t, server.argv);
  await connected(page);
  const method = page.getByLabel("Method");
  const undo = (text) => button(page.locator(".toast").filter({ hasText: text }), "Undo").click();
  await compose(page, "ping");
  await button(page, "Send").click();

  await compose(page, "my/draft");
  await page.getByRole("listbox", { name: "History" }).getByRole("option", { name: "ping" }).click();
  assert.equal(await method.inputValue(), "ping");
  await undo("Replaced your draft");
  await page.getByRole("tab", { name: "Bytes" }).click();
  await page.reload();
  await page.getByRole("tab", { name: "Message" }).click();
  assert.equal(await method.inputValue(), "my/draft");

  await select(page, "get_order");
  const id = page.getByRole("textbox", { name: "id" });
  await id.fill("first");
  await button(page, "Clear").click();
  await id.fill("second");
  await undo("Cleared");
  await undo("Brought the earlier");
  await compose(page, "tools/call", '{"name":"get_order","arguments":{"id":"third"}}');
  await button(page, "To form").click();
  await undo("Replaced the arguments");
  await openTab(page, "Tools");
  assert.equal(await id.inputValue(), "second");

  await page.getByTitle("All servers").click();
  await importServers(page, { x: entry(server) });
  const other = await page.context().newPage();
  await other.goto(page.url());
  for (const [tab, seconds] of [[page, "11"], [other, "22"]]) {
    await button(tab, "Edit x").click();
    await dialog(tab).getByLabel("Timeout in seconds").fill(seconds);
  }
  await button(other, "Done").click();
  await until(async () => /timeout\W+22/.test(await stored(page)));
  await button(page, "Done").click();
  await until(async () => /timeout\W+11/.test(await stored(page)));
  await undo("what another tab had saved");
  await until(async () => /timeout\W+22/.test(await stored(page)));
});
