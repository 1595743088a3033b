// Saved servers, their import and export, and what the browser stores.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { copiedBy, desk, dialog, dropFile, httpDesk, inSettings, lock, stored } from "../servers/desk-support.mjs";
import {
  button, connect, connected, fixture, openLoupe, openPage, region, seeText, serveSite, serverField,
} from "../support/index.mjs";

const saved = (page) => region(page, "Saved servers");
const openServer = (list, name) => list.getByRole("button", { name: new RegExp(`^${name} `) }).click();
const entry = ({ argv }, env) => ({ command: argv[0], args: argv.slice(1), env });

async function save(page, name, { keepValues = false } = {}) {
  await button(page, "Save server").click();
  await dialog(page).getByLabel("Name", { exact: true }).fill(name);
  if (keepValues) await page.getByLabel("Also store").check();
  await button(page, "Save").click();
}

test("a secret beside a placeholder, or in its default, is not stored", async (t) => {
  const page = await openPage(t, await serveSite(t));
  const env = { DSN: "postgres://ann:open-sesame@${HOST:-db}/x", TOKEN: "${TOKEN:-open-sesame}" };
  await dropFile(page, "mcp.json", JSON.stringify({ mcpServers: { shop: { command: "shop", env } } }));
  await button(page, "Import 1 server").click();
  assert.deepEqual(JSON.parse(await copiedBy(page, "Copy shop as an mcpServers entry")).mcpServers.shop.env, {
    DSN: "${DSN}",
    TOKEN: "${TOKEN}",
  });
  assert.doesNotMatch(await stored(page), /open-sesame/);
});

test("a server that has not said its name is never named after a key", async (t) => {
  const { page } = await openLoupe(t);
  await connect(page, "not-built-yet --api-key open-sesame");
  await seeText(page, "The command was not found");
  await button(page, "Save server").click();
  assert.equal(await dialog(page).getByLabel("Name", { exact: true }).inputValue(), "not-built-yet");
});

test("values are stored only when the user asks, and never exported", async (t) => {
  const server = await httpDesk(t);
  const site = await serveSite(t);
  const page = await openPage(t, site);
  await serverField(page).fill(`${server.url}?region=eu&api_key=in-the-query`);
  await inSettings(page, (settings) => settings.getByLabel("Bearer token").fill("open-sesame"));
  await button(page, "Connect").click();
  await connected(page);
  await save(page, "bare");
  await seeText(page, "Saved bare");
  assert.doesNotMatch(await stored(page), /open-sesame|in-the-query/);
  await save(page, "whole", { keepValues: true });

  await page.goto(site);
  assert.deepEqual(JSON.parse(await copiedBy(page, "Copy whole as an mcpServers entry")), {
    mcpServers: {
      whole: {
        type: "http",
        url: `${server.url}?region=eu&api_key=\${API_KEY}`,
        headers: { Authorization: "Bearer ${TOKEN}" },
      },
    },
  });
  const lastSent = () => {
    const { url, headers } = server.requests().findLast(({ headers }) => headers.authorization);
    return [url, headers.authorization];
  };
  await openServer(saved(page), "bare");
  await page.getByLabel("API_KEY").fill("k2");
  await page.getByLabel("TOKEN").fill("t2");
  await button(page, "Continue").click();
  await connected(page);
  assert.deepEqual(lastSent(), ["/mcp?region=eu&api_key=k2", "Bearer t2"]);

  await page.goto(site);
  await openServer(saved(page), "whole");
  await connected(page);
  assert.deepEqual(lastSent(), ["/mcp?region=eu&api_key=in-the-query", "Bearer open-sesame"]);

  await page.goto(site);
  await button(page, "Forget whole").click();
  await button(page, "Forget").click();
  await button(page, "Forget whole").waitFor({ state: "detached" });
  assert.doesNotMatch(await stored(page), /open-sesame/);
});

test("an import starts nothing, asks for placeholders, and loses nothing saved", async (t) => {
  const server = desk(t);
  const { page } = await openLoupe(t);
  const servers = { 订单: entry(server, { DESK_KEY: "${input:key}" }), plugin: { source: "extension" } };
  const text = `// mine\n${JSON.stringify({ mcpServers: servers }, null, 2)}`;
  await dropFile(page, "mcp.json", `\uFEFF${text.replaceAll("\n", "\r\n")}`);
  await seeText(dialog(page, "Import servers"), /订单\s+asks for key[\s\S]*plugin is left out/);
  await dialog(page).getByLabel("Keep ARGUMENT").check();
  await button(page, "Import 1 server").click();

  await dropFile(page, "broken.json", '{\n  "mcpServers": {\n    "a": oops\n}}');
  await seeText(page, /Cannot open broken\.json: line 3/);
  await button(page, "Import servers…").click();
  await page.getByLabel("Configuration").fill('[mcp_servers."订单"]\ncommand = "uvx"\nargs = ["other"]');
  await button(page, "Continue").click();
  await button(page, "Import 1 server").click();
  await seeText(saved(page), /订单\s[\s\S]*订单 \(2\)\s+uvx other/);
  assert.deepEqual(server.starts(), []);

  await saved(page).getByRole("button", { name: "asks for key" }).click();
  await dialog(page).getByLabel("key").fill("given");
  await button(page, "Continue").click();
  await connected(page);
  assert.equal(server.starts()[0].key, "given");
});

test("a configuration that is pasted into the field is imported", async (t) => {
  const { page } = await openLoupe(t, [], { permissions: ["clipboard-read", "clipboard-write"] });
  await page.evaluate(() => navigator.clipboard.writeText('{"mcpServers":{"notes":{"command":"uvx"}}}'));
  await serverField(page).press("Control+v");
  await seeText(dialog(page, "Import servers"), "notes");
  assert.equal(await serverField(page).inputValue(), "");
});

test("the servers of --config are listed, and none starts by itself", async (t) => {
  const [one, two] = [desk(t), desk(t)];
  const file = join(one.folder, "mcp.json");
  writeFileSync(file, JSON.stringify({ mcpServers: { one: entry(one), two: entry(two) } }));
  const { page } = await openLoupe(t, ["--config", file]);
  await openServer(region(page, "From the bridge"), "two");
  await connected(page);
  assert.deepEqual(one.starts(), []);
  assert.notDeepEqual(two.starts(), []);
});

test("what format 1 stored still opens", async (t) => {
  const { local, session } = JSON.parse(readFileSync(fixture("fixtures/storage/format-1.json"), "utf8"));
  const page = await openPage(t, await serveSite(t));
  await page.addInitScript(([local, session]) => {
    for (const [key, value] of Object.entries(local)) localStorage[key] = JSON.stringify(value);
    for (const [key, value] of Object.entries(session)) sessionStorage[key] = JSON.stringify(value);
  }, [local, session]);
  await page.reload();
  await connected(page);
  await seeText(page.getByRole("tab", { selected: true }).first(), "Prompts");
  assert.equal(await lock(page).getAttribute("aria-checked"), "true");
  assert.equal(await page.locator(".split.vertical > .splitter").getAttribute("aria-valuenow"), "50");
  await button(page, "Loupe").click();
  await seeText(saved(page), /notes\s+uvx notes-server\s+asks for LEVEL\s+orders\s+http:\/\/127.0.0.1:8080\/sse/);
});

for (const [what, spoil, message] of [
  ["newer", () => localStorage.setItem("loupe.servers", '{"format":2,"data":7}'), /newer Loupe/],
  ["damaged", () => localStorage.setItem("loupe.servers", '{"format":1,"da'), /damaged/],
  ["full", () => {
    for (let size = 1 << 22, key = 0; size > 0; key++) {
      try {
        localStorage.setItem(key, "x".repeat(size));
      } catch {
        size >>= 1;
      }
    }
  }, /storage is full/],
  ["unavailable", () => {
    for (const area of ["localStorage", "sessionStorage"]) {
      Object.defineProperty(window, area, { get() { throw new DOMException("no", "SecurityError"); } });
    }
  }, /storage is unavailable/],
]) {
  test(`storage that is ${what} is said, left alone and survived`, async (t) => {
    const page = await openPage(t, "about:blank");
    await page.addInitScript(spoil);
    await page.goto(await serveSite(t));
    const kept = () => page.evaluate(() => localStorage.getItem("loupe.servers")).catch(() => null);
    const before = await kept();
    await button(page, "Try the demo server").click();
    await save(page, "mine");
    await seeText(page.locator(".toasts"), message);
    await button(page, "Loupe").click();
    await openServer(saved(page), "mine");
    await connected(page);
    assert.equal(await kept(), before);
  });
}
