// What the audit's tests share, on the command line and in the page.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fixture, loupe, node, tempDir } from "../../support/index.mjs";

/** The server's command, with these faults. */
export const planted = (faults = [], ...flags) => [
  node,
  fixture("servers/planted/index.mjs"),
  ...faults.flatMap((name) => ["--fault", name]),
  ...flags,
];

/** The same, and `received(method)` for the server's own record of the params that it got. */
export function recorded(t, faults, ...flags) {
  const file = join(tempDir(t), "record");
  const messages = () => readFileSync(file, "utf8").trim().split("\n").map(JSON.parse);
  const received = (method) => messages().flatMap((it) => (it.method === method ? [it.params] : []));
  const called = () => [...new Set(received("tools/call").map((params) => params.name))];
  return { command: planted(faults, "--record", file, ...flags), file, received, called };
}

/** The JSON report of `mcp-loupe audit`, with its exit code. `server` is a command or a URL. */
export async function audit(server, ...flags) {
  const named = Array.isArray(server) ? ["--", ...server] : [server];
  const { code, stdout, stderr } = await loupe(["audit", "--format", "json", ...flags, ...named]);
  assert.ok(stdout, stderr);
  return { code, ...JSON.parse(stdout) };
}

/** So that a busy machine gives no finding of its own. */
export const patient = ["--slow", "600", "--timeout", "600"];
