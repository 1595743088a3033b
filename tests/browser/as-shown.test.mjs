// The page sends what it shows, shows what came, and does each thing once.
import assert from "node:assert/strict";
import { test } from "node:test";
import { canned, failing, tool } from "../cli/servers.mjs";
import { addPair, desk, dialog, httpDesk, inSettings } from "../servers/desk-support.mjs";
import {
  button, connect, connected, fixture, node, openLoupe, openTab, python, region, screenshot, seeText, serverField, until,
} from "../support/index.mjs";
import { openWorkbench } from "../support/workbench.mjs";
import { compose, filter, send } from "./frames-support.mjs";

const zod = [node, fixture("servers/unions.mjs")];
const pydantic = [python, fixture("servers/unions.py")];

for (const [name, server] of Object.entries({ Zod: zod, Pydantic: pydantic })) {
  test(`picking any branch of a ${name} union sends a value of that branch`, async (t) => {
    const { page, form, pick, fill, send, shows, use, result } = await openWorkbench(t, server);
    await use("tagged");
    await shows(/got .*circle/i);
    for (const tool of ["plain", "tagged", "optional"]) {
      await pick(tool);
      for (const [index, kind] of [[1, /got .*square/i], [0, /got .*circle/i]]) {
        await form.getByLabel("Variant").selectOption({ index });
        await send();
        await shows(kind);
      }
    }
    await pick("scalar");
    for (const [label, sent] of [["string", /got .*["']123["']/], ["integer", /got (123|.*:123)/]]) {
      await form.getByLabel("Variant").selectOption({ label });
      await fill({ value: "123" });
      await send();
      await shows(sent);
    }
    await fill({ value: "7" });
    await form.getByLabel("Variant").selectOption({ label: "string" });
    await send();
    await shows(/got .*["']123["']/);
    if (server !== pydantic) return;
    await use("broken");
    await seeText(result.getByRole("group", { name: "stderr" }), /Traceback[\s\S]*\n +[│ ]*File|Traceback[\s\S]*│/);
    await screenshot(page, "traceback");
    assert.match((await filter(page, 'is:stderr "It broke"', 1))[0], /\(\d+ lines\) .*It broke.*KeyError/);
  });
}

test("a form keeps what was typed, warns only of that, and text keeps every character", async (t) => {
  const { page, form, pick, fill, send, shows, use, press, result } = await openWorkbench(t, zod);
  await pick("order");
  await fill({ note: "x" });
  await seeText(form, "1 problem");
  await fill({ note: "mine", count: "2" });
  await press("Defaults");
  await send();
  await shows('got {"note":"mine","count":2,"size":"large","tags":["new"]}');
  await press("Remove", form);
  await send();
  await shows('"tags":[]');
  await press("Clear");
  await press("Undo");
  assert.equal(await form.getByRole("textbox", { name: "note" }).inputValue(), "mine");

  for (const text of ["2**10 + 3**2", "src/**/*.js and test/**/*.ts"]) {
    await use("echo", { text });
    await shows(text);
    await result.getByRole("tab", { name: "Markdown" }).waitFor();
  }
  await use("slow");
  await shows("Progress: 0.75");
  await press("Cancel");
  await shows("It may have run all the same");

  await compose(page, "tools/call", '{"name":"echo","_meta":{"a":1}}');
  await page.getByRole("textbox", { name: "_meta" }).fill('{"b":2}');
  const bytes = async () => {
    await page.getByRole("tab", { name: "Bytes" }).click();
    return page.getByLabel("Bytes to send");
  };
  await until(async () => /"_meta":\{"a":1,"b":2/.test(await (await bytes()).inputValue()));
  await compose(page, "prompts/list");
  await until(async () => /prompts\/list/.test(await (await bytes()).inputValue()));
});

test("a call that kills its server shows what was written during that call", async (t) => {
  const { page, use, shows, result } = await openWorkbench(t, zod, { colorScheme: "dark" });
  await use("complain");
  await shows("complained");
  await use("die");
  await shows(/exited with code 1\.[\s\S]*TypeError.*\n {4}at /);
  assert.doesNotMatch(await result.innerText(), /an earlier trouble/);
  await seeText(page.getByRole("alert"), /TypeError.*\n {4}at /);
  await screenshot(page, "crash");
});

test("a double click is one action", async (t) => {
  const server = desk(t);
  const { page } = await openLoupe(t);
  await serverField(page).fill(server.argv.join(" "));
  await button(page, "Connect").dblclick({ delay: 40 });
  await connected(page);
  await openTab(page, "Tools");
  await page.getByRole("option", { name: "touch_order" }).click();
  await button(page, "Run").dblclick({ delay: 40 });
  await seeText(region(page, "Result"), "touch_order ran");
  await compose(page, "tools/call", '{"name":"get_order"}');
  await button(page, "Send").dblclick({ delay: 40 });
  await seeText(region(page, "Result"), "get_order ran");
  await compose(page, "ping");
  await send(page, "{}");
  assert.deepEqual(server.calls(), ["touch_order", "get_order"]);

  await connect(page, [node, fixture("servers/workshop.mjs")]);
  await seeText(page.locator(".status"), "workshop 1.0.0");
  await compose(page, "tools/call", '{"name":"ask_finish"}');
  await button(page, "Send").click();
  await button(dialog(page), "Show its frame, and answer later").click();
  await compose(page, "tools/call", '{"name":"ask_finish"}');
  await button(page, "Send").click();
  await page.locator(".question-waits").click();
  await seeText(dialog(page), "1 more question");
  await button(dialog(page), "Accept").dblclick({ delay: 40 });
  await until(async () => !(await dialog(page).innerText()).includes("more question"));
});

test("Restart and Try again use the settings as they are now", async (t) => {
  const server = desk(t);
  const { page } = await openLoupe(t, server.argv);
  await connected(page);
  await inSettings(page, async (settings) => {
    await button(settings, "Add variable").click();
    await settings.getByLabel("Variable 1 name").pressSequentially("DESK_KEY=bar");
  });
  await button(page, "Restart").click();
  await until(() => server.starts().at(-1).key === "bar");
  await connected(page);

  const remote = await httpDesk(t);
  await connect(page, remote.url);
  await seeText(page.locator(".status"), "HTTP");
  await inSettings(page, (settings) => settings.getByLabel("Protocol").selectOption("2026-07-28"));
  await button(page, "Restart").click();
  await button(page, "Change settings").click();
  await dialog(page).getByLabel("Protocol").selectOption("Detect");
  await addPair(dialog(page), "Header", "X-Shop", "blue-shelf");
  await button(page, "Done").click();
  await button(page, "Try again").click();
  await connected(page);
  assert.equal(remote.requests().at(-1).headers["x-shop"], "blue-shelf");
  await filter(page, "blue-shelf method:tools/list", 1);
});

test("the log level shown is the one in force, and is:error lists what really failed", async (t) => {
  const server = canned(t, { "tools/call": false });
  const { page } = await openLoupe(t, ["-e", "BANNER=\x1b[1mwith\x1b[0m colours", ...server.args]);
  await connected(page);
  await filter(page, "is:error", 0);
  await filter(page, '"with colours"', 1);
  await openTab(page, "Logs");
  await page.getByLabel("Ask the server for").selectOption("debug");
  await seeText(page.locator(".toasts"), "The log level was not set");
  await until(async () => (await page.getByLabel("Ask the server for").inputValue()) === "");
  await compose(page, "tools/call", '{"name":"die"}');
  await send(page, "exited");
  assert.match((await filter(page, "is:error method:tools/call", 1))[0], /tools\/call die/);
});

test("an error of ordinary use outlasts an audit, and ignoring warnings leaves errors", async (t) => {
  const outputSchema = { type: "object", properties: { n: { type: "number" } }, required: ["n"] };
  const tools = [{ ...tool("count"), outputSchema }];
  const resources = ["x://a b", "x://c d", "x://e f", "x://g h", "relative"].map((uri) => ({ uri, name: uri }));
  const answer = { ...failing("{}"), isError: false, structuredContent: {} };
  const initialize = { protocolVersion: "2025-11-25", serverInfo: { name: "canned", version: "1" }, capabilities: { tools: {}, resources: {} } };
  const answers = { initialize, "tools/list": { tools }, "tools/call": answer, "resources/list": { resources } };
  const { page, use } = await openWorkbench(t, canned(t, answers).args);
  await use("count");
  await openTab(page, "Audit");
  await seeText(region(page, "Findings"), "output-schema");
  await button(page, "Run audit").click();
  await seeText(region(page, "Verdict"), /^Fail/);
  await seeText(region(page, "Findings"), "output-schema");

  const row = (severity) => page.locator(".audit-finding").filter({ hasText: "resource-uri" }).filter({ has: page.getByText(severity, { exact: true }) });
  await button(row("warning"), "Ignore").click();
  await row("warning").waitFor({ state: "detached" });
  assert.equal(await row("error").count(), 1);
});
