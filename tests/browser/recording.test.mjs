// A real host's recording in the page: followed as it grows, judged, sent again and made a test.
import assert from "node:assert/strict";
import { copyFileSync, mkdirSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { test } from "node:test";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { copiedBy, dropFile } from "../servers/desk-support.mjs";
import {
  assertAccessible, button, connected, defer, fixture, loupe, node, openLoupe, openPage, openTab, program, region, screenshot,
  seeText, serveSite, startBridge, startProcess, tempDir, until,
} from "../support/index.mjs";
import { frames } from "./frames-support.mjs";
import { orders, testSteps } from "./tests-support.mjs";

async function startHost(t, env, server = orders, mode = "legacy") {
  const host = new Client({ name: "<b>desk</b>", version: "2.0" }, { versionNegotiation: { mode } });
  const args = ["record", "--", ...server];
  await host.connect(new StdioClientTransport({ command: program("mcp-loupe"), args, env, stderr: "ignore" }));
  defer(t, () => host.close());
  return { host, call: (name, input = {}) => host.callTool({ name, arguments: input }) };
}

async function openRecording(page, name) {
  await page.locator("body").press("Alt+n");
  await region(page, "Recordings").getByRole("button", { name }).click();
}

const status = (page) => page.locator(".status[role=status]");

for (const [era, mode] of [["legacy", "legacy"], ["modern", { pin: "2026-07-28" }]]) {
  test(`a ${era} host's call shows in the open page, and is a passing test after two clicks`, async (t) => {
    const [cwd, env] = [tempDir(t), { XDG_STATE_HOME: tempDir(t), HOME: tempDir(t) }];
    const { page } = await openLoupe(t, orders, { cwd, env });
    await connected(page);
    const { host, call } = await startHost(t, env, orders, mode);
    await host.listTools();
    await openRecording(page, /<b>desk<\/b>.* → orders.*live/);
    await seeText(status(page), "Being recorded");
    await seeText(region(page, "Host"), "<b>desk</b> 2.0");
    await seeText(page.locator(".counts"), /6\s+tools[\s\S]*not listed/);

    await call("get_order", { id: 0 });
    await call("get_order", { id: "42" });
    await call("get_status");
    const latest = region(page, "Latest calls").getByRole("listitem");
    await seeText(latest.first(), /get_status[\s\S]*OK/);
    await seeText(region(page, "Use of tools"), /get_order\s+2\s+1\s+0\s[\s\S]*get_status\s+1\s+0\s+0\s/);
    await assertAccessible(page);
    await screenshot(page, "a recording");

    const { dialog, run } = testSteps(page);
    await button(latest.first(), "Save as test").click();
    await button(dialog, "Save test").click();
    await dialog.waitFor({ state: "hidden" });
    const { expect } = JSON.parse(readFileSync(join(cwd, "loupe.tests.json"), "utf8")).tests[0];
    assert.deepEqual(expect["$.structuredContent"], { open: 2, time: { $type: "string" }, requestId: { $type: "string" } });
    assert.equal((await loupe(["test", ...orders], { cwd })).code, 0);

    await openTab(page, "Audit");
    await seeText(region(page, "The host's mistakes"), /get_order[\s\S]*client-arguments/);
    assert.doesNotMatch(await region(page, "The server's faults").innerText(), /client-/);
    await assertAccessible(page);
    await screenshot(page, "a recording's findings");

    await page.reload();
    await openTab(page, "Overview");
    await call("get_customer", { id: 7 });
    await seeText(latest.first(), /get_customer[\s\S]*OK/);
    await host.close();
    await seeText(status(page), "The recording has ended");
    await button(region(page, "Use of tools"), "1").click();
    await seeText(frames(page).locator(".tree"), "There is no 0");
    await latest.first().getByRole("button", { name: "get_customer" }).click();
    await frames(page).getByRole("button", { name: /^Send to orders/ }).click();
    await seeText(status(page), /orders 1/);
    await seeText(region(page, "Result"), "Ada");
    await run(/^Pass 1 passed/);
  });
}

test("a masked argument is never sent as it is, and becomes a variable", async (t) => {
  const [cwd, env, leaky] = [tempDir(t), { XDG_STATE_HOME: tempDir(t), HOME: tempDir(t) }, [node, fixture("servers/leaky.mjs")]];
  const { host, call } = await startHost(t, env, leaky);
  await call("login", { user: "ann", password: "swordfish" });
  await host.close();
  const { page } = await openLoupe(t, leaky, { cwd, env });
  await connected(page);
  await openRecording(page, /desk/);
  const { dialog } = testSteps(page);
  await button(region(page, "Latest calls"), "Save as test").click();
  await seeText(dialog, /"password": "\$\{PASSWORD\}"/);
  await button(dialog, "Save test").click();
  await dialog.waitFor({ state: "hidden" });
  await button(region(page, "Latest calls"), "login").click();
  await frames(page).getByRole("button", { name: /^Send to/ }).click();
  assert.match(await page.getByRole("textbox", { name: "Params" }).inputValue(), /\[redacted\]/);
  assert.equal(await frames(page).getByRole("option", { name: /tools\/call/ }).count(), 0);
  await openTab(page, "Tests");
  assert.equal(await region(page, "Variables").getByLabel("PASSWORD").inputValue(), "");
});

test("a hosted page reads recordings only with the user's leave, and a dropped one with none", async (t) => {
  const env = { XDG_STATE_HOME: tempDir(t), HOME: tempDir(t) };
  const { host } = await startHost(t, env, [node, fixture("servers/leaky.mjs")]);
  await host.listTools();
  await host.close();
  const site = await serveSite(t);
  for (const flags of [[], ["--allow-recordings"]]) {
    const bridge = await startBridge(t, ["--allow-origin", new URL(site).origin, ...flags], { env });
    const page = await openPage(t, site);
    await page.getByText("Pair this page").first().click();
    await page.getByLabel("Bridge address").fill(bridge.url);
    await button(page, "Pair").click();
    await seeText(page, "Type the command that starts it");
    if (flags.length > 0) await seeText(region(page, "Recordings"), "desk");
    else assert.equal(await region(page, "Recordings").count(), 0);
  }
  const folder = join(env.XDG_STATE_HOME, "mcp-loupe/recordings");
  const text = readFileSync(join(folder, readdirSync(folder).find((name) => name.endsWith(".jsonl"))), "utf8");
  const page = await openPage(t, site);
  await button(page, "Connect").waitFor();
  await dropFile(page, "cut.jsonl", `${text}{"frame":99,"ti`);
  await seeText(region(page, "Host"), "desk");
  await openTab(page, "Tools");
  await seeText(page.getByRole("listbox", { name: "Tools" }), "login");
  await openTab(page, "Prompts");
  await seeText(page.getByRole("tabpanel"), "The host never got one.");
});

test("no entry names a recorder that npx keeps in its cache", async (t) => {
  const cache = join(tempDir(t), "_npx");
  mkdirSync(cache);
  for (const name of ["mcp-loupe", "stdio-bridge"]) copyFileSync(program(name), join(cache, name));
  const bridge = startProcess(t, [join(cache, "stdio-bridge"), "--no-open", "--port", "0", node, fixture("servers/leaky.mjs")]);
  const page = await openPage(t, (await bridge.printed(/^(http\S+)\n/))[1]);
  await connected(page);
  await page.locator("body").press("Alt+n");
  await page.getByRole("button", { name: /as an mcpServers entry$/ }).click();
  await page.getByText("To record that client, run").waitFor();
  assert.equal(await page.getByLabel("Record what that client").isVisible(), false);
  await screenshot(page, "entry under npx");
});

test("the entry to paste records, and a damaged recording says why it stops", async (t) => {
  const env = { XDG_STATE_HOME: tempDir(t), HOME: tempDir(t) };
  const { page } = await openLoupe(t, [node, fixture("servers/leaky.mjs")], { env });
  await connected(page);
  await page.locator("body").press("Alt+n");
  await page.getByText("Record that host").click();
  await screenshot(page, "no recordings");
  await page.getByRole("button", { name: /as an mcpServers entry$/ }).click();
  await page.getByLabel("Record what that client").check();
  const [entry] = Object.values(JSON.parse(await copiedBy(page, "Copy entry", page.getByRole("dialog"))).mcpServers);
  const host = new Client({ name: "pasted", version: "1" });
  await host.connect(new StdioClientTransport({ command: entry.command, args: entry.args, env, stderr: "ignore" }));
  await host.close();
  const folder = join(env.XDG_STATE_HOME, "mcp-loupe/recordings");
  const file = join(folder, await until(() => readdirSync(folder).find((name) => name.endsWith(".jsonl"))));
  await seeText(region(page, "Recordings").getByRole("listitem"), /^pasted(?![\s\S]*live)/);
  await screenshot(page, "recordings");
  writeFileSync(file, "nonsense\n", { flag: "a" });
  await region(page, "Recordings").getByRole("button", { name: /pasted/ }).click();
  await seeText(page.getByRole("alert"), /No more of this recording can be read: .*line \d+/);
  await seeText(region(page, "Host"), "pasted");
  await openTab(page, "Audit");
  await seeText(region(page, "Findings"), basename(file));
});

test("a crash, and a server that never started, are named in the page", async (t) => {
  const env = { XDG_STATE_HOME: tempDir(t), HOME: tempDir(t) };
  const { call } = await startHost(t, env, [node, fixture("servers/fickle.mjs")]);
  await assert.rejects(call("crash"));
  await loupe(["record", "--", "no-such-program"], { env });
  const { page } = await openLoupe(t, [], { env });
  for (const [name, cause] of [[/fickle/, /exited by itself, in frame \d+/], [/no-such/, /no answer from the server.*was not found/]]) {
    await region(page, "Recordings").getByRole("button", { name }).click();
    await seeText(region(page, "Failures and gaps"), cause);
    await openTab(page, "Audit");
    await seeText(region(page, "Findings"), cause);
    await screenshot(page, "a recording of a failure");
    await page.locator("body").press("Alt+n");
  }
});
