// Random use of every screen. LOUPE_WALK=FIRST_SEED,WALKS,STEPS takes other and longer walks.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { desk, dropFile } from "../servers/desk-support.mjs";
import { startShop } from "../servers/shop-support.mjs";
import { button, commandLine, connect, connected, fixture, node, openLoupe, tempDir } from "../support/index.mjs";
import { walk } from "../support/walk.mjs";

const [first, walks, steps] = (process.env.LOUPE_WALK ?? "1,2,300").split(",").map(Number);

for (let seed = first; seed < first + walks; seed++) {
  test(`walk ${seed} meets no panic and no uncaught error`, async (t) => {
    const shop = await startShop(t, ["sessions", "modern", "stateless"][seed % 3]);
    const [workshop, apps] = ["workshop", "apps"].map((name) => [node, fixture(`servers/${name}.mjs`)]);
    const entry = ([command, ...args]) => ({ command, args });
    const mcpServers = { workshop: entry(workshop), apps: entry(apps), desk: entry(desk(t).argv), shop: { url: shop.url } };
    const file = (name, content) => ({ name, mimeType: "application/json", buffer: Buffer.from(content) });
    const files = [
      file("mcp.json", JSON.stringify({ mcpServers })),
      file("log.jsonl", readFileSync(fixture("fixtures/logs/format-1.jsonl"))),
      file("snapshot.json", readFileSync(fixture("fixtures/snapshots/format-1.json"))),
    ];
    // With an empty PATH, no word that it types can be a program.
    const folder = tempDir(t);
    const viewport = { width: seed % 4 === 3 ? 390 : 1200, height: 800 };
    const { page } = await openLoupe(t, [], { cwd: folder, env: { PATH: folder }, viewport });
    await button(page, "Connect").waitFor();
    await dropFile(page, "mcp.json", files[0].buffer.toString());
    await page.getByLabel("Also store every value").check();
    await button(page, "Import 4 servers").click();
    if (seed % 2 === 0) {
      await connect(page, seed % 4 === 0 ? shop.url : workshop);
      await connected(page);
    }
    const servers = [shop.url, commandLine(workshop), "loupe:demo", "loupe:flawed-demo"];
    const upset = async (chance) => (chance < 0.5 ? shop.reset() : shop.redeploy(chance < 0.75 ? "1" : "2"));
    const used = Object.keys(await walk(page, { seed, steps, servers, files, upset }));
    if (process.env.LOUPE_WALK) t.diagnostic(used.sort().join(" | "));
    assert.ok(used.length > 30, `it used only ${used}`);
  });
}
