// A 2025-11-25 server for answers that no SDK would send. It appends each line that it hears to
// the file HEARD, and takes its answers from the JSON in ANSWERS: by method, or by "method cursor".
// A string is sent as raw JSON text, and null is silence.
import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";

const answers = {
  initialize: {
    protocolVersion: "2025-11-25",
    serverInfo: { name: "canned", version: "1" },
    capabilities: { tools: {} },
  },
  "tools/list": { tools: [] },
  ...JSON.parse(process.env.ANSWERS ?? "{}"),
};
if (process.env.BANNER) console.error(process.env.BANNER);

for await (const line of createInterface({ input: process.stdin })) {
  if (process.env.HEARD) appendFileSync(process.env.HEARD, `${line}\n`);
  const { id, method, params } = JSON.parse(line);
  const answer = answers[params?.cursor ? `${method} ${params.cursor}` : method];
  if (id === undefined || answer === null) continue;
  const result = typeof answer === "string" ? answer : JSON.stringify(answer);
  const outcome = result
    ? `"result":${result}`
    : '"error":{"code":-32601,"message":"No such method"}';
  console.log(`{"jsonrpc":"2.0","id":${JSON.stringify(id)},${outcome}}`);
}
