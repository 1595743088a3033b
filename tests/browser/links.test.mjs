// Links to a server, and the team's servers beside a hosted page.
import assert from "node:assert/strict";
import { test } from "node:test";
import { copiedBy, desk, dialog, httpDesk, inSettings, stored } from "../servers/desk-support.mjs";
import { stage, streamable } from "../servers/diagnosis.mjs";
import {
  button, choose, commandLine, connect, connected, openLoupe, openPage, openTab, region, seeText, serveSite,
  serverField, until,
} from "../support/index.mjs";
import { exportLog } from "./frames-support.mjs";

test("a link carries server, tab, tool and arguments, and no secret", async (t) => {
  const server = await httpDesk(t);
  const { page } = await openLoupe(t);
  await serverField(page).fill(`${server.url.replace("//", "//ann:in-userinfo@")}?k=in-query`);
  await inSettings(page, (settings) => settings.getByLabel("Bearer token").fill("in-header"));
  await button(page, "Connect").click();
  await openTab(page, "Tools");
  await choose(page.getByRole("tabpanel"), "get_order");
  await page.getByRole("tab", { name: "JSON" }).first().click();
  const typed = '{"id":"订单 7","n":9007199254740993,"login":{"password":"in-argument"},"note":"use in-header"}';
  await page.getByRole("tabpanel").locator("textarea").fill(typed);
  const link = await copiedBy(page, "Copy link");
  assert.deepEqual(Object.fromEntries(new URL(link).searchParams), {
    serverUrl: `${server.url.replace("//", "//${USER_AND_PASSWORD}@")}?k=\${K}`,
    tab: "tools",
    tool: "get_order",
    args: '{"id":"订单 7","n":9007199254740993,"login":{}}',
  });
  assert.equal(new URL(link).hash, "");

  const teammate = await openPage(t, (await serveSite(t)) + new URL(link).search);
  await button(teammate, "Connect").click();
  await teammate.getByLabel("K", { exact: true }).fill("mine");
  await button(teammate, "Continue").click();
  await button(teammate, "Run").click();
  await seeText(region(teammate, "Result"), "get_order ran on 订单 7");
});

test("secrets inside a command's arguments become placeholders, which the link asks for", async (t) => {
  const server = desk(t);
  const { page, bridge } = await openLoupe(t);
  const secret = ["--api-key", "in-a-flag", '{"apiKey":"in-json"}', "Server=db;Password=in-a-string"];
  await connect(page, [...server.argv, ...secret]);
  await openTab(page, "Tools");
  await choose(page.getByRole("tabpanel"), "get_order");
  await page.getByRole("tab", { name: "JSON" }).first().click();
  await page.getByRole("tabpanel").locator("textarea").fill('{"id":"in-a-flag","note":"user=sa password=in-a-note"}');
  const { search, searchParams } = new URL(await copiedBy(page, "Copy link"));
  assert.doesNotMatch(search, /in-a-|in-json/);
  assert.equal(searchParams.get("args"), "{}");

  const teammate = await openPage(t, `${bridge.origin}/${search}#token=${bridge.token}`);
  await button(teammate, "Connect").click();
  const values = { ARGUMENT: server.folder, API_KEY: "mine", ARGUMENT_2: "{}", ARGUMENT_3: "Server=db" };
  for (const [name, value] of Object.entries(values)) await teammate.getByLabel(name, { exact: true }).fill(value);
  await button(teammate, "Continue").click();
  await connected(teammate);
  assert.match(await serverField(teammate).inputValue(), /desk\.mjs \$\{ARGUMENT\} --api-key \$\{API_KEY\}/);
});

test("a value typed for a placeholder in the path stays out of links, storage and exports", async (t) => {
  const url = await stage(t, (app) => app.all("/:key/mcp", streamable()), { path: "/${KEY}/mcp" });
  const files = { "servers.json": JSON.stringify({ mcpServers: { staging: { url } } }) };
  const page = await openPage(t, await serveSite(t, { files }));
  await region(page, "Team servers").getByRole("button", { name: /^staging/ }).click();
  await page.getByLabel("KEY", { exact: true }).fill("open-sesame");
  await button(page, "Continue").click();
  await connected(page);
  assert.equal(new URL(await copiedBy(page, "Copy link")).searchParams.get("serverUrl"), url);
  const exported = (await exportLog(page)).text;
  assert.match(exported, /\[redacted\]\/mcp/);
  await until(async () => (await stored(page)).includes("${KEY}"));
  assert.doesNotMatch(exported + (await stored(page)), /open-sesame/);
});

test("the official inspector's parameters fill in the field", async (t) => {
  const site = await serveSite(t);
  const url = "http://127.0.0.1:9/events";
  const page = await openPage(t, `${site}?transport=sse&serverUrl=${encodeURIComponent(url)}`);
  assert.equal(await serverField(page).inputValue(), url);
  await inSettings(page, async (settings) => {
    assert.equal(await settings.getByLabel("Transport").inputValue(), "HTTP+SSE");
  });

  await page.goto(`${site}?serverUrl=touch%20file`);
  await seeText(page, "This link names no usable server");
  assert.equal(await serverField(page).inputValue(), "");
});

test("a crafted link starts no command", async (t) => {
  const [named, crafted] = [desk(t), desk(t)];
  const { page, bridge } = await openLoupe(t, named.argv);
  await connected(page);
  const [serverCommand, ...rest] = crafted.argv;
  const query = new URLSearchParams({ serverCommand, serverArgs: commandLine(rest), autoConnect: "1", tool: "drop_order" });
  await page.goto(`${bridge.origin}/?${query}#token=${bridge.token}`);
  await seeText(page.getByRole("tabpanel"), /Not started[\s\S]*desk\.mjs/);
  for (const key of ["Enter", "Space", "r"]) await page.keyboard.press(key);
  await seeText(page, "Press Connect to start this server");
  await page.reload();
  await seeText(page.getByRole("tabpanel"), "Not started");

  // By the time that another server has started and answered, this one would have too.
  await button(page, "Loupe").click();
  await region(page, "From the bridge").getByRole("button").first().click();
  await connected(page);
  assert.deepEqual(crafted.record(), []);
});

test("a crafted link sends no stored credential", async (t) => {
  const server = await httpDesk(t);
  const site = await serveSite(t);
  const page = await openPage(t, site);
  await serverField(page).fill(server.url);
  await inSettings(page, (settings) => settings.getByLabel("Bearer token").fill("open-sesame"));
  await button(page, "Connect").click();
  await connected(page);
  await button(page, "Save server").click();
  await dialog(page).getByLabel("Also store").check();
  await button(page, "Save").click();
  await seeText(page.getByRole("tab", { name: /^Tools/ }), "4");

  await page.goto(`${site}?serverUrl=${server.url}&name=desk&tool=drop_order&args={}&run=1`);
  await seeText(page.getByRole("tabpanel"), "Not started");
  const before = server.record().length;
  await button(page, "Connect").click();
  await seeText(page.getByRole("tab", { name: /^Tools/ }), "4");
  const since = JSON.stringify(server.record().slice(before));
  assert.match(since, /tools\/list/);
  assert.doesNotMatch(since, /open-sesame|tools\/call/);
});

test("servers.json beside the page lists the team's servers", async (t) => {
  const server = await httpDesk(t);
  const staging = { url: server.url, headers: { "X-Team": "${TEAM}" } };
  const files = { "servers.json": JSON.stringify({ mcpServers: { staging } }) };
  const page = await openPage(t, await serveSite(t, { files }));
  await region(page, "Team servers").getByRole("button", { name: /^staging/ }).click();
  await page.getByLabel("TEAM", { exact: true }).fill("blue");
  assert.deepEqual(server.record(), []);
  await button(page, "Continue").click();
  await connected(page);
  assert.equal(server.requests().findLast(({ headers }) => headers["x-team"]).headers["x-team"], "blue");

  files["servers.json"] = '{ "mcpServers": \n[}';
  await page.reload();
  await seeText(page, /Cannot read this site's servers\.json: line 2/);
});
