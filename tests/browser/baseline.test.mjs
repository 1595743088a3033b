import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { canned, exits, json, release, tool } from "../cli/servers.mjs";
import {
  assertAccessible,
  button,
  connect,
  connected,
  openLoupe,
  openPage,
  openTab,
  region,
  screenshot,
  seeText,
  serve,
  servers,
  tempDir,
} from "../support/index.mjs";

const EVERY_CLASS = "2 breaking, 2 review, 2 wording, 2 compatible";

async function openBaseline(page) {
  await connected(page);
  await openTab(page, "Audit");
  await openTab(page, "Baseline");
  return page;
}

const baselineOf = async (t, args, options) =>
  openBaseline((await openLoupe(t, args, options)).page);

async function downloaded(page, name, act = () => button(page, name).click()) {
  const [download] = await Promise.all([page.waitForEvent("download"), act()]);
  return readFileSync(await download.path(), "utf8");
}

async function compareWithFile(page, text) {
  const [chooser] = await Promise.all([
    page.waitForEvent("filechooser"),
    button(page, "A snapshot file…").click(),
  ]);
  await chooser.setFiles({
    name: "old.json",
    mimeType: "application/json",
    buffer: Buffer.from(text),
  });
}

test("the page and the command line write the same snapshot", async (t) => {
  for (const server of [servers.everything, servers.modern]) {
    const page = await baselineOf(t, server);
    assert.equal(
      await downloaded(page, "Download snapshot"),
      (await exits(0, ["snapshot", ...server])).stdout,
    );
  }
});

test("a file is compared side by side, with the command line's changes", async (t) => {
  const file = join(tempDir(t), "old.json");
  await exits(0, ["snapshot", "--output", file, ...release(1)]);
  const text = readFileSync(file, "utf8");
  const page = await baselineOf(t, release(2));
  await compareWithFile(page, text.replace('"format": 1', '"format": 9'));
  await seeText(region(page, "Baseline"), /old\.json cannot be used: it has format 9/);
  await compareWithFile(page, `\ufeff${text.replaceAll("\n", "\r\n")}`);
  await seeText(region(page, "Changes"), EVERY_CLASS);
  await seeText(region(page, "Changes: breaking"), 'Parameter shelf can no longer be "poetry"');
  const marked = await region(page, "Changes: wording").locator("mark").allInnerTexts();
  for (const word of ["Gently", "Firmly", "精确", "模糊"])
    assert.ok(marked.includes(word), `${word} in ${marked}`);

  await page.getByLabel("Format of the changes").selectOption("JSON");
  const { changes } = await json(6, [
    "audit",
    "--format",
    "json",
    "--baseline",
    file,
    ...release(2),
  ]);
  assert.deepEqual(JSON.parse(await downloaded(page, "Download changes")).changes, changes);
  for (const [colorScheme, width] of [
    ["light", 1440],
    ["dark", 800],
  ]) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 1300 });
    await assertAccessible(page);
    await screenshot(page, `baseline ${colorScheme} ${width}`);
  }
});

test("a saved snapshot and the last session outlive a reload", async (t) => {
  const which = join(tempDir(t), "release");
  writeFileSync(which, "1");
  const page = await baselineOf(t, release(which));
  assert.ok(await button(page, "The last session").isDisabled());
  await button(page, "Save in browser").click();
  const saved = page.getByRole("list", { name: "Saved snapshots" });
  await seeText(saved, "library 1.0.0");

  writeFileSync(which, "2");
  await page.reload();
  await openBaseline(page);
  await button(saved, "Compare").click();
  await seeText(region(page, "Changes"), EVERY_CLASS);
  await button(page, "The last session").click();
  await seeText(region(page, "Changes"), "2 breaking, 1 review, 1 wording, 2 compatible");

  await button(saved, "Delete this snapshot").click();
  await button(page.getByRole("dialog"), "Delete").click();
  await saved.getByRole("listitem").waitFor({ state: "detached" });
});

test("another open server is compared", async (t) => {
  const { page } = await openLoupe(t, release(1));
  await connected(page);
  await connect(page, release(2));
  await seeText(page.locator(".status[role=status]"), "2.0.0");
  await openBaseline(page);
  await region(page, "Baseline").getByRole("button", { name: /^Server library/ }).click();
  await seeText(region(page, "Changes"), EVERY_CLASS);
});

test("a server's markup stays text in the panel and in the HTML report", async (t) => {
  const fetched = [];
  const origin = await serve(t, (request, response) =>
    response.end(String(fetched.push(request.url))),
  );
  const markup = `<img src=${origin}/x><script>alert(1)</script><a href="javascript:alert(1)">go</a>`;
  const old = (await exits(0, ["snapshot", ...canned(t).args])).stdout;
  const page = await baselineOf(t, canned(t, { "tools/list": { tools: [tool(markup)] } }).args);
  await compareWithFile(page, old);
  await seeText(region(page, "Changes"), markup);
  assert.equal(await region(page, "Changes").locator("img, script, a").count(), 0);

  const choose = () => page.getByLabel("Download report").selectOption("HTML");
  const file = join(tempDir(t), "report.html");
  writeFileSync(file, await downloaded(page, "report", choose));
  const report = await openPage(t, `file://${file}`);
  await seeText(report, /Findings[\s\S]*<script>[\s\S]*Changes from canned 1/);
  assert.equal(await report.locator("img, script, a, link").count(), 0);
  await assertAccessible(report);
  assert.deepEqual(fetched, []);
});
