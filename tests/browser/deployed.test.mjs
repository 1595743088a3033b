import assert from "node:assert/strict";
import { chmodSync, cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { addPair, inSettings } from "../servers/desk-support.mjs";
import { before, deploy } from "../servers/deployment.mjs";
import { cardOf, publishing, skilled } from "../servers/skilled-support.mjs";
import {
  assertAccessible, button, connect, connected, openLoupe, openPage, openTab, region, root, screenshot, seeText,
  serve, siteFolder, startFirefox, startServer, tempDir, useItem,
} from "../support/index.mjs";
import { openWorkbench } from "../support/workbench.mjs";

const runStock = (page) => useItem(page, "Tools", "get_stock", {}, /get_stock ran in release 1/);

async function audit(page) {
  await openTab(page, "Audit");
  await button(page, "Run audit").click();
  await region(page, "Verdict").waitFor();
}

test("through the bridge: a certificate is trusted by its fingerprint, and balancers are told apart", async (t) => {
  const [{ cookie, spread, certificate }, { page }] = await Promise.all([deploy(t), openLoupe(t)]);
  await connect(page, cookie);
  await seeText(region(page, "Diagnosis"), new RegExp(`is self-signed.*${certificate.fingerprint}`, "s"));
  await screenshot(page, "deployed certificate");
  await assertAccessible(page);
  await button(page, "Trust this certificate").dblclick();
  await connected(page);
  await seeText(region(page, "Identity"), certificate.fingerprint);
  await screenshot(page, "deployed trusted");
  await runStock(page);
  await button(region(page, "Result"), "Frame").click();
  await seeText(page, "decoded from gzip");
  await page.getByRole("tab", { name: "HTTP" }).click();
  await seeText(page.getByRole("group", { name: "HTTP exchange" }), /Cookie.*content-encoding\s+gzip/s);
  await screenshot(page, "deployed frame");
  await audit(page);
  await seeText(page, /trusted by hand.*Hosts that keep no cookies will fail/s);

  await page.reload();
  await connect(page, spread);
  await seeText(region(page, "Diagnosis"), /loses its sessions.*several replicas/s);

  await connect(page, cookie);
  await connected(page);
  await openTab(page, "Overview");
  await button(page, "Stop trusting it").click();
  await seeText(region(page, "Diagnosis"), "is self-signed");
});

test("a header that browsers drop is not passed off as sent", async (t) => {
  const { origin } = await startServer(t, [...skilled(t).argv, "--http", "--cors"]);
  const heard = [];
  const url = await serve(t, before(origin, (_, request) => void heard.push(request.headers.cookie)));
  const { page } = await openLoupe(t);
  await page.getByLabel("Server URL or command", { exact: true }).fill(`${url}/mcp`);
  await inSettings(page, async (dialog) => {
    await addPair(dialog, "Header", "Cookie", "team=blue");
    await dialog.getByLabel("Send requests").selectOption({ label: "Direct from this page" });
  });
  await button(page, "Connect").click();
  await seeText(region(page, "Diagnosis"), "does not let a page set Cookie, so nothing was sent");
  await screenshot(page, "deployed forbidden header");
  assert.deepEqual(heard, []);
  await button(page, "Go through the bridge").click();
  await connected(page);
  assert.equal(heard[0], "team=blue");
});

for (const name of ["Chromium", "Firefox"]) {
  test(`the static site works from an https origin in ${name}`, async (t) => {
    const dir = tempDir(t);
    chmodSync(dir, 0o755);
    cpSync(siteFolder, join(dir, "loupe"), { recursive: true });
    const [, block] = readFileSync(join(root, "docs/hosting.md"), "utf8").match(/```nginx\n(.*?)```/s);
    const [site, { hashed, forgetful }] = await Promise.all([deploy(t, block.replace("/var/www", dir)), deploy(t)]);
    const engine = name === "Firefox" ? { engine: startFirefox(t) } : {};
    const page = await openPage(t, `${site.origin}/loupe`, { ...engine, ignoreHTTPSErrors: true });
    await connect(page, hashed);
    await connected(page);
    await runStock(page);
    await audit(page);
    await seeText(region(page, "Verdict"), /^Pass/);
    // With a preflight before each request, taking turns may pick one replica throughout.
    await connect(page, forgetful);
    await seeText(region(page, "Diagnosis"), /several replicas.*cookie/s);
    // Firefox reports the 404 of the audit's look for a catalog, which nginx sends without CORS.
    page.problems = page.problems.filter((it) => !it.includes("ai-catalog.json"));
    if (name === "Chromium") await screenshot(page, "deployed https");
  });
}

test("skills are listed, read and verified; a card is checked", async (t) => {
  const { argv, write } = skilled(t);
  const { origin } = await startServer(t, [...argv, "--http"]);
  const documents = {};
  const url = await publishing(t, origin, documents);
  documents["/mcp/server-card"] = cardOf(url, { version: "0.9.0" });
  const { page, form, result, send, shows, press } = await openWorkbench(t, [url]);
  await seeText(region(page, "Server card"), /example.tools\/desk.*version is "0.9.0", but the server's is "1.0.0"/s);
  await screenshot(page, "extensions overview");
  await assertAccessible(page);

  await page.getByRole("button", { name: "2 skills" }).click();
  await page.getByRole("option").filter({ hasText: /refunds.*skill$/ }).click();
  await seeText(form, /Refund an order by the book.*license\s+MIT.*3 files/s);
  await send();
  await shows(/It matches the digest.*Find the 订单 first/s);
  write({ "refunds/seal.bin": "abc" });
  await press("Verify all files");
  await seeText(form, /SKILL.md\s+verified.*email.md\s+verified.*seal.bin\s+not verified.*changed since/s);
  await seeText(result.locator("pre"), "name: refunds");
  await screenshot(page, "extensions skill");
  await send();
  await seeText(form, /SKILL.md\s+\d+ B/);
  await assertAccessible(page);

  await page.reload();
  await connect(page, "loupe:demo");
  await connected(page);
  assert.doesNotMatch(await seeText(page, "CAPABILITIES"), /\bskills?\b|server card/i);
});

test("a sampling request with tools can be answered with the use of one", async (t) => {
  const { page, question, use, fill, shows, press } = await openWorkbench(t, ["--protocol-era", "legacy", ...skilled(t).argv]);
  await use("plan_refund");
  await fill({ tool: "find_order", id: "7" }, question);
  await screenshot(page, "extensions sampling");
  await press("Send", question);
  await shows(/tool_use.*find_order.*id\W+7/s);
  await shows("toolUse");
});
