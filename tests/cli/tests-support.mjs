// What the tests of `mcp-loupe test` share.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fixture, node, python, startServer, tempDir } from "../support/index.mjs";
import { exits } from "./servers.mjs";

export const FORMATS = ["text", "json", "markdown", "html", "junit"];
export const TEXT = "$.content[0].text";
export const orders = [python, fixture("servers/orders.py")];
export const fickle = [node, fixture("servers/fickle.mjs")];
export const startOrders = (t, env) => startServer(t, [...orders, "http"], { env });
export const outcomes = (report) => report.tests.map((it) => it.outcome);

export const fiveTests = `// What the shop relies on.
{ "format": 1, "tests": [
  { "name": "order 42 keeps its total", "tool": "get_order", "arguments": { "id": 42 },
    "expect": { "$.structuredContent.total": 99.50 }, // net
    "capture": { "customer": "$.structuredContent.customerId" } },
  { "tool": "get_customer", "arguments": { "id": "\${customer}" },
    "expect": { "$.structuredContent.name": "Ada" } },
  { "name": "the oldest first", "tool": "list_orders",
    "expect": { "$.structuredContent.orders[*].id": [41, 42, 43] } },
  { "resource": "docs://handbook", "expect": { "$.contents[0].mimeType": "text/markdown" } },
  { "prompt": "reorder", "arguments": { "part": "bolt" } },
] }
`;

/** A folder with loupe.tests.json, from a text or a list. Servers note their calls in it. */
export function project(t, tests) {
  const cwd = tempDir(t);
  const [path, record] = [join(cwd, "loupe.tests.json"), join(cwd, "record")];
  const write = (it) =>
    writeFileSync(path, Array.isArray(it) ? JSON.stringify({ format: 1, tests: it }, null, 2) : it);
  write(tests);
  const env = { ORDERS_RECORD: record, CALLED: record };
  const run = (code, args, more) => exits(code, args, { cwd, env: { ...env, ...more } });
  return {
    cwd,
    path,
    env,
    write,
    run,
    read: (name = "loupe.tests.json") => readFileSync(join(cwd, name), "utf8"),
    json: async (code, [command, ...args], more) =>
      JSON.parse((await run(code, [command, "--format", "json", ...args], more)).stdout),
    called: () =>
      (existsSync(record) ? readFileSync(record, "utf8").trim().split("\n") : []).map((line) =>
        line.startsWith("{") ? JSON.parse(line).name : line,
      ),
  };
}
