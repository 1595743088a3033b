// What any installation must do. scripts/check-installs runs this for each, through LOUPE_BIN.
import assert from "node:assert/strict";
import { test } from "node:test";
import {
  allGone,
  connected,
  defer,
  descendants,
  inspectEverything,
  loupe,
  openLoupe,
  servers,
  tempDir,
} from "../support/index.mjs";

test("from an empty folder, the programs inspect and audit server-everything", async (t) => {
  const cwd = tempDir(t);
  const { page, bridge } = await openLoupe(t, servers.everything, { cwd });
  // npx starts the bridge through a shell, which passes no signal on.
  defer(t, () => {
    const started = descendants(bridge.pid);
    for (const pid of started) {
      try {
        process.kill(pid);
      } catch {
        // It has ended by itself.
      }
    }
    return allGone(started);
  });
  await connected(page);
  await inspectEverything(page);
  const worker = await page.evaluate(async () => {
    await WebAssembly.compileStreaming(fetch("loupe-worker_bg.wasm"));
    return typeof (await import("./loupe-worker.js")).default;
  });
  assert.equal(worker, "function");

  const args = ["audit", "--lists-only", "--format", "json", "--fail-on", "never"];
  const { code, stdout, stderr } = await loupe([...args, ...servers.everything], { cwd });
  assert.equal(code, 0, stderr);
  const report = JSON.parse(stdout);
  assert.deepEqual([report.format, report.protocolVersion], [1, "2025-11-25"]);
  assert.ok(Array.isArray(report.findings));
});
