// Runs the official suite's client requirements against the driver, and counts scored scenarios.
// A warning fails a scenario, and so does one that did not run.
import { spawnSync } from "node:child_process";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";

const [driver, results] = process.argv.slice(2);
const suite = join(import.meta.dirname, "../../node_modules/@modelcontextprotocol/conformance");
const total = { passed: 0, failed: 0 };

function required(revision) {
  const text = readFileSync(join(suite, "requirements", `${revision}.yaml`), "utf8");
  return text.match(/^client:\n((?: {2}- .*\n)+)/m)[1].match(/(?<=- )\S+/g);
}

function run(revision) {
  const { stdout, stderr } = spawnSync(
    process.execPath,
    [
      ...["--import", join(import.meta.dirname, "loopback.mjs"), join(suite, "dist/index.js")],
      ...["client", "--command", driver, "--requirements", revision, "--verbose"],
      ...["--timeout", "120000", "--output-dir", join(results, revision)],
    ],
    { encoding: "utf8", maxBuffer: 2 ** 28 },
  );
  const lines = [...stdout.matchAll(/^([✓✗]) (\S+): (.*(?:\n {4}- .*)*)/gm)];
  if (lines.length === 0) console.error(stdout, stderr);
  return new Map(lines.map(([, mark, name, text]) => [name, { passed: mark === "✓", text }]));
}

rmSync(results, { recursive: true, force: true });
for (const revision of ["2025-11-25", "2026-07-28"]) {
  const [scored, outcomes] = [required(revision), run(revision)];
  console.log(revision);
  for (const name of scored) {
    const { passed, text } = outcomes.get(name) ?? { passed: false, text: "did not run" };
    total[passed ? "passed" : "failed"] += 1;
    console.log(passed ? `  ok      ${name}` : `  FAILED  ${name}: ${text}`);
  }
  for (const [name, { passed }] of outcomes) {
    if (!scored.includes(name)) console.log(`  ${passed ? "ok" : "no"}      ${name} (not scored)`);
  }
}
console.log(`Each scenario's checks and frames are in ${results}`);
console.log(`${total.passed} passed, ${total.failed} failed`);
process.exitCode = total.failed === 0 ? 0 : 1;
