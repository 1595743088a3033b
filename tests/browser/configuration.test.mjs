// Entries for other clients, and a command's environment.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { copiedBy, desk, dialog, dropFile, inSettings, stored } from "../servers/desk-support.mjs";
import {
  button,
  connect,
  connected,
  openLoupe,
  region,
  seeText,
  startEverything,
  until,
} from "../support/index.mjs";

test("an exported entry has the transport that was found, as each client wants it", async (t) => {
  const { url } = await startEverything(t, "sse");
  const { page } = await openLoupe(t);
  await connect(page, url);
  await connected(page);
  await button(page, "Save server").click();
  await dialog(page).getByLabel("Name", { exact: true }).fill("old");
  await button(page, "Save").click();
  await button(page, "Command palette").click();
  await dialog(page).getByRole("combobox").fill("Close this server");
  await page.keyboard.press("Enter");

  for (const [client, expected] of [
    ["Claude Code", { mcpServers: { old: { type: "sse", url } } }],
    ["VS Code", { servers: { old: { type: "sse", url } } }],
    [
      "Claude Desktop",
      {
        mcpServers: {
          old: {
            command: "npx",
            args: ["-y", "mcp-remote", url, "--transport", "sse-only", "--allow-http"],
          },
        },
      },
    ],
  ]) {
    await button(page, "Copy old as an mcpServers entry").click();
    await dialog(page).getByRole("combobox", { name: "Client" }).selectOption(client);
    assert.doesNotMatch(
      await seeText(dialog(page), JSON.stringify(expected, null, 2)),
      /is a guess/,
    );
    assert.deepEqual(JSON.parse(await copiedBy(page, "Copy entry", dialog(page))), expected);
  }
});

test("an envFile is chosen by hand, and a clean environment drops what the bridge has", async (t) => {
  const server = desk(t);
  const { page } = await openLoupe(t, [], { env: { DESK_NAME: "inherited" } });
  const shop = {
    command: server.argv[0],
    args: server.argv.slice(1),
    envFile: "${workspaceFolder}/.env",
    dev: { watch: "src" },
  };
  await dropFile(page, "mcp.json", JSON.stringify({ servers: { shop } }));
  await seeText(dialog(page), "cannot read its envFile");
  const file = {
    name: ".env",
    mimeType: "text/plain",
    buffer: Buffer.from("DESK_KEY='open-sesame'\r\n"),
  };
  await dialog(page).locator("input[type=file]").setInputFiles(file);
  await dialog(page).getByLabel("Keep DESK_KEY").waitFor();
  await dialog(page).getByLabel("Keep ARGUMENT").check();
  await button(page, "Import 1 server").click();
  assert.doesNotMatch(await stored(page), /open-sesame/);

  await region(page, "Saved servers").getByRole("button", { name: "asks for DESK_KEY" }).click();
  await dialog(page).getByLabel("DESK_KEY").fill("given");
  await button(page, "Continue").click();
  await connected(page);
  await seeText(page.locator("#screen"), "inherited");
  const before = server.starts().length;
  await inSettings(page, (settings) => settings.getByLabel("Clean environment").check());
  await button(page, "Connect").click();
  await until(() => server.starts().length > before);
  await connected(page);
  assert.doesNotMatch(await seeText(page.locator("#screen"), "1.4.0"), /inherited/);
  assert.equal(server.starts().at(-1).key, "given");
});

test("a reload brings back a server whose arguments the bridge filled in", async (t) => {
  const { argv, folder } = desk(t);
  const [command, ...args] = [...argv, "env", "${workspaceFolderBasename}${/}x${pathSeparator}", "~/x"];
  writeFileSync(join(folder, ".env"), "API_KEY=from-the-file-123\nPATTERN=${HOME}\n");
  const entry = { command, args, envFile: ".env" };
  writeFileSync(join(folder, "mcp.json"), JSON.stringify({ servers: { first: entry, second: entry } }));
  const { page } = await openLoupe(t, ["--config", join(folder, "mcp.json")]);
  await page.getByRole("button", { name: /^second/ }).click();
  await connected(page);
  await page.reload();
  await connected(page);
  assert.doesNotMatch(await stored(page), /from-the-file/);
});
