// The stdio server that both products are measured on. It has no dependencies and prepares its
// answers as it starts, so that the time is the inspector's.
// usage: server.mjs [--tools N] [--bytes N] [--lines N]
import { once } from "node:events";
import { createInterface } from "node:readline";
import { parseArgs } from "node:util";

const size = /** @type {const} */ ({ type: "string", default: "0" });
const { values } = parseArgs({ options: { tools: size, bytes: size, lines: size } });
const LINES_A_WRITE = 500;

/** @param {string} text */
const textResult = (text) => JSON.stringify({ content: [{ type: "text", text }] });

/** @param {string} name @param {object} properties */
const tool = (name, properties = {}) => ({
  name,
  description: `Looks up the rows of ${name} that match a query.`,
  inputSchema: { type: "object", properties },
  annotations: { readOnlyHint: true },
});
const search = {
  query: { type: "string", description: "The words to look for" },
  limit: { type: "integer", description: "How many rows to give at most" },
};
const many = Array.from({ length: +values.tools }, (_, n) => tool(`table_${n + 1}_rows`, search));
const tools = many.length > 0 ? many : ["large", "flood", "start_up"].map((name) => tool(name));

const sentence = "The quick brown fox jumps over the lazy dog, and runs on past the old stone mill.\n";
/** @type {Record<string, string>} */
const results = {
  initialize: JSON.stringify({
    protocolVersion: "2025-11-25",
    capabilities: { tools: {}, logging: {} },
    serverInfo: { name: "bench", version: "1.0.0" },
  }),
  ping: "{}",
  "logging/setLevel": "{}",
  "tools/list": JSON.stringify({ tools }),
  large: textResult("LARGE_RESULT\n".padEnd(+values.bytes, sentence)),
  flood: textResult("FLOOD_OVER"),
  start_up: textResult(String(performance.now())),
};

/** @param {string} text */
async function write(text) {
  if (!process.stdout.write(text)) await once(process.stdout, "drain");
}

async function flood() {
  let batch = "";
  for (let n = 1; n <= +values.lines; n++) {
    const params = `{"level":"info","logger":"bench","data":"entry ${n} written"}`;
    batch += `{"jsonrpc":"2.0","method":"notifications/message","params":${params}}\n`;
    if (n % LINES_A_WRITE === 0) {
      await write(batch);
      batch = "";
    }
  }
  await write(batch);
}

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined || method === undefined) continue;
  const name = method === "tools/call" ? params.name : method;
  if (name === "flood") await flood();
  const answer = Object.hasOwn(results, name)
    ? `"result":${results[name]}`
    : '"error":{"code":-32601,"message":"Method not found"}';
  await write(`{"jsonrpc":"2.0","id":${JSON.stringify(id)},${answer}}\n`);
}
