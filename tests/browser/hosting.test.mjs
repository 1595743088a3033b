import assert from "node:assert/strict";
import { chmodSync, cpSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { extname, join } from "node:path";
import { test } from "node:test";
import {
  allGone,
  assertAccessible,
  button,
  connect,
  connected,
  descendants,
  findProgram,
  freePort,
  inspectDepot,
  openPage,
  root,
  seeText,
  serverField,
  serveSite,
  siteFolder,
  servers,
  startBridge,
  startModern,
  startNginx,
  startProcess,
  tempDir,
  useItem,
} from "../support/index.mjs";

test("the guide's nginx block serves a working site", async (t) => {
  const dir = tempDir(t);
  chmodSync(dir, 0o755);
  cpSync(siteFolder, join(dir, "loupe"), { recursive: true });
  const [, block] = readFileSync(join(root, "docs/hosting.md"), "utf8").match(
    /```nginx\n(.*?)```/s,
  );
  const site = `${await startNginx(t, block.replace("/var/www", dir))}/loupe`;
  const { headers } = await fetch(`${site}/loupe-page_bg.wasm`, { method: "HEAD" });
  assert.equal(headers.get("content-type"), "application/wasm");
  assert.equal(headers.get("content-encoding"), "gzip");
  assert.equal(headers.get("cache-control"), "no-cache");
  const [, policy] = readFileSync(join(root, "index.html"), "utf8").match(
    /Policy" content="(.*?)"/,
  );
  assert.equal(headers.get("content-security-policy"), `${policy}; frame-ancestors 'none'`);

  const [page, { url }] = await Promise.all([openPage(t, site), startModern(t, { cors: true })]);
  await connect(page, url);
  await connected(page);
  await inspectDepot(page);
});

test("a new wasm file never meets cached glue, whatever the host's cache headers", async (t) => {
  const headers = { "cache-control": "max-age=86400", etag: '"one"' };
  const files = {};
  const site = await serveSite(t, { headers, files });
  const page = await openPage(t, site);
  await serverField(page).waitFor();

  const glue = await (await fetch(`${site}loupe-page.js`)).text();
  files["loupe-page.js"] = `globalThis.release = "two";\n${glue}`;
  headers.etag = '"two"';
  await page.goto("about:blank");
  await page.goto(site);
  await serverField(page).waitFor();
  assert.equal(await page.evaluate(() => globalThis.release), "two");
});

test("Trunk builds the same files as the bridge serves", async (t) => {
  const { origin } = await startBridge(t);
  const built = readdirSync(siteFolder, { recursive: true }).filter(extname);
  assert.deepEqual(built.filter((name) => name.endsWith(".wasm")).sort(), ["loupe-page_bg.wasm", "loupe-worker_bg.wasm"]);
  // Trunk takes its own links out of index.html.
  for (const name of built.filter((name) => name !== "index.html")) {
    const served = await (await fetch(`${origin}/${name}`)).bytes();
    assert.ok(readFileSync(join(siteFolder, name)).equals(served), name);
  }
});

test("trunk serve gives a working page, with nothing in the console", async (t) => {
  const port = await freePort();
  const argv = [findProgram("trunk"), "serve", "--port", String(port), "--dist", tempDir(t)];
  // Where and how scripts/test has compiled the page already.
  const env = { CARGO_TARGET_DIR: join(root, "target/wasm"), TRUNK_BUILD_CARGO_PROFILE: "page-test", NO_COLOR: "true" };
  const trunk = startProcess(t, argv, { cwd: root, env });
  const [page, { url }] = await Promise.all([openPage(t, "about:blank"), startModern(t, { cors: true })]);
  await trunk.printed(/server listening at/);
  const said = [];
  // The browser logs the 404 of a server that has no card.
  page.on("console", (message) => message.location().url.endsWith("/server-card") || said.push(message.text()));
  await page.goto(`http://127.0.0.1:${port}/`);
  await connect(page, url);
  await connected(page);
  await inspectDepot(page);
  assert.deepEqual(said, []);
});

test("a hosted page pairs with a bridge, and starts only the server that it names", async (t) => {
  const site = await serveSite(t);
  const { origin } = new URL(site);
  const marker = join(tempDir(t), "started");
  const [page, stranger, bridge] = await Promise.all([
    openPage(t, site),
    startBridge(t),
    startBridge(t, ["--allow-origin", origin, ...servers.modern]),
  ]);
  const pair = async (address) => {
    await page.getByLabel("Bridge address").fill(address);
    await button(page, "Pair").click();
  };
  await page.getByText("Pair this page with a bridge").click();
  await seeText(page, /--allow-origin http.*the browser may ask/s);
  await pair(bridge.origin);
  await seeText(page.getByRole("alert"), "Paste the whole address");
  await pair(stranger.url);
  await seeText(page.getByRole("alert"), `running with --allow-origin ${origin}`);
  await assertAccessible(page);

  await pair(` ${bridge.url}\t`);
  await seeText(page, "It starts only the servers that it was given");
  await page.reload();
  await seeText(page, `Paired with the bridge at ${bridge.origin}`);
  assert.deepEqual(descendants(bridge.pid), []);
  await page.getByRole("button", { name: /modern\.mjs/ }).first().click();
  await connected(page);
  await useItem(page, "Tools", "count_stock", { part: "rivet" }, /count\W+500/);
  const family = descendants(bridge.pid);
  await connect(page, ["touch", marker]);
  await seeText(page, "add --allow-commands");
  assert.equal(existsSync(marker), false);

  await page.goto(site);
  await button(page, "Unpair").click();
  await allGone(family);
  await page.reload();
  await seeText(page, "Pair this page with a bridge");
});
