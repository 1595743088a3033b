import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after } from "node:test";
import { defer, patience, root } from "./basics.mjs";
import { startBridge } from "./programs.mjs";

/** The first of these programs on PATH. */
export function findProgram(...names) {
  const folders = process.env.PATH.split(delimiter);
  const found = names.flatMap((name) => folders.map((dir) => join(dir, name))).find(existsSync);
  return found ?? assert.fail(`${names[0]} is not on PATH; run scripts/setup`);
}

const DISABLED_FEATURES = [
  // Each new window would load the address bar's own pages, at over a CPU-second.
  ...["WebUIOmniboxPopup", "WebUIOmniboxAimPopup"],
  // The flag replaces Playwright's, which has these. The first six would reach the network.
  ...["AimEnabled", "DialMediaRouteProvider", "MediaRouter", "NetworkTimeServiceQuerying", "OptimizationHints", "Translate"],
  ...["AvoidUnnecessaryBeforeUnloadCheckSync", "DestroyProfileOnBrowserClose", "GlobalMediaControls", "HttpsUpgrades"],
  ...["LensOverlay", "PaintHolding", "ThirdPartyStoragePartitioning"],
];

// One browser for each test file, started on first use.
let launched;
after(async () => (await launched)?.close());

export function browser() {
  launched ??= import("playwright-core").then(({ chromium }) =>
    chromium.launch({
      executablePath:
        process.env.CHROMIUM ?? findProgram("chromium", "chromium-browser", "google-chrome"),
      args: ["--disable-gpu", "--disable-quic", `--disable-features=${DISABLED_FEATURES}`],
    }),
  );
  return launched;
}

/** The system's Firefox, driven over WebDriver BiDi. */
export async function startFirefox(t) {
  const { firefox } = await import("playwright-core");
  const executablePath = process.env.FIREFOX ?? findProgram("firefox-esr", "firefox");
  const engine = await firefox.launch({ channel: "moz-firefox", executablePath });
  defer(t, () => engine.close());
  return engine;
}

/**
 * Opens a URL in a browser profile of its own. Options are Playwright's for a context, and
 * `engine` for a browser other than Chromium. An uncaught error, a panic or a breach of the
 * Content-Security-Policy fails the test; a test that expects one takes it out of `page.problems`.
 * A test that fails leaves a screenshot.
 */
export async function openPage(t, url, { engine = browser(), ...options } = {}) {
  const viewport = { width: 1440, height: 900 };
  const context = await (await engine).newContext({ viewport, ...options });
  context.setDefaultTimeout(patience);
  const page = await context.newPage();
  page.problems = [];
  context.on("weberror", (error) => page.problems.push(String(error.error())));
  context.on("console", (message) => {
    const text = message.text();
    if (/violates the following Content Security Policy|panicked at/.test(text)) page.problems.push(text);
  });
  defer(t, async () => {
    if (t.passed === false) await screenshot(page, `failed ${t.name}`).catch(() => {});
    await context.close();
    if (page.problems.length > 0) t.diagnostic(page.problems.join("\n"));
    assert.deepEqual(page.problems, []);
  });
  await page.goto(url);
  return page;
}

/** Starts a bridge and opens its page. Options: the bridge's env and cwd, and openPage's. */
export async function openLoupe(t, args = [], { env, cwd, ...options } = {}) {
  const bridge = await startBridge(t, args, { env, cwd });
  return { bridge, page: await openPage(t, bridge.url, options) };
}

/** Saves screenshots/NAME.png, and gives its path. */
export async function screenshot(page, name) {
  const path = join(root, "screenshots", `${name.replace(/[^\w-]+/g, "-").slice(0, 100)}.png`);
  await page.screenshot({ path });
  return path;
}

/** Fails on anything that axe-core calls serious or critical. */
export async function assertAccessible(page) {
  const { default: axe } = await import("axe-core");
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() => axe.run({ preload: false, resultTypes: ["violations"] }));
  const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
  const places = ({ id, nodes }) => nodes.map((it) => `${id} at ${it.html}: ${it.failureSummary}`);
  assert.deepEqual(serious.flatMap(places), []);
}
