// A 2025-11-25 server for answers that no SDK would send. It appends each line that it hears to
// the file HEARD, and takes its answers from the JSON in ANSWERS: by method, or by "method cursor".
// A string is sent as raw JSON text, null is silence, and false makes it exit. It greets stderr
// with BANNER, and writes NOISE in front of each answer.
import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";

const { ANSWERS = "{}", BANNER, HEARD, NOISE = "" } = process.env;
const answers = {
  initialize: {
    protocolVersion: "2025-11-25",
    serverInfo: { name: "canned", version: "1" },
    capabilities: { tools: {} },
  },
  ping: {},
  "tools/list": { tools: [] },
  "canned/process": { argv: process.argv.slice(2), env: process.env, cwd: process.cwd() },
  ...JSON.parse(ANSWERS),
};
if (BANNER) console.error(BANNER);

for await (const line of createInterface({ input: process.stdin })) {
  if (HEARD) appendFileSync(HEARD, `${line}\n`);
  const { id, method, params } = JSON.parse(line);
  const answer = answers[params?.cursor ? `${method} ${params.cursor}` : method];
  if (answer === false) process.exit(1);
  if (id === undefined || answer === null) continue;
  const result = typeof answer === "string" ? answer : JSON.stringify(answer);
  const outcome = result
    ? `"result":${result}`
    : '"error":{"code":-32601,"message":"No such method"}';
  console.log(`${NOISE}{"jsonrpc":"2.0","id":${JSON.stringify(id)},${outcome}}`);
}
