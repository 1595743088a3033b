// A hand-written server for the audit, since an SDK would mend most faults.
//   index.mjs [--modern] [--http] [--fault NAME]... [--record FILE]
// The record has each message that it received, one on a line.
import { appendFileSync } from "node:fs";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";
import { parseArgs } from "node:util";
import { depot, RpcError } from "./depot.mjs";
import { breakdowns, faults } from "./faults.mjs";

const { values: flags } = parseArgs({
  options: {
    modern: { type: "boolean" },
    http: { type: "boolean" },
    fault: { type: "string", multiple: true, default: [] },
    record: { type: "string" },
  },
});
const server = depot(flags.modern);
for (const name of flags.fault) (faults[name] ?? breakdowns[name])(server);

/** Undefined for a notification. */
async function answer(message) {
  if (flags.record) appendFileSync(flags.record, `${JSON.stringify(message)}\n`);
  const { id, method, params = {} } = message;
  if (id === undefined) return;
  try {
    const result = await (server.methods[method] ?? server.unknown)(params);
    const modern = server.modern && { resultType: "complete", ttlMs: 0, cacheScope: "public" };
    return { jsonrpc: "2.0", id, result: { ...result, ...modern } };
  } catch (error) {
    if (!(error instanceof RpcError)) throw error;
    return { jsonrpc: "2.0", id, error: { code: error.code, message: error.message } };
  }
}

async function serve(request, response) {
  const { http, modern } = server;
  const { origin, "mcp-session-id": session = "one" } = request.headers;
  const end = (status, headers, body) => response.writeHead(status, headers).end(body);
  if (origin && /^http:\/\/(localhost|127\.0\.0\.1):/.test(origin)) {
    for (const name of http.cors ? ["allow-origin", "allow-headers", "expose-headers"] : []) {
      response.setHeader(`access-control-${name}`, "*");
    }
  } else if (origin && http.checksOrigin) return end(403);
  if (http.redirects && request.url === "/mcp") return end(307, { location: "/mcp/" });
  if (request.method === "OPTIONS") return end(204, { "access-control-allow-methods": "*" });
  if (request.method !== "POST") return end(405);
  if (session !== "one") return end(404);
  const reply = await answer(await json(request));
  if (!reply) return end(http.accepted);
  const status = modern && reply.error?.code === -32601 ? (http.unknown ?? 404) : 200;
  const headers = { "content-type": http.type, ...(!modern && { "mcp-session-id": session }) };
  end(status, headers, JSON.stringify(reply));
}

if (flags.http) {
  const listener = createServer(serve).listen(0, "127.0.0.1", () =>
    console.log(`http://127.0.0.1:${listener.address().port}/mcp`),
  );
} else {
  createInterface({ input: process.stdin })
    .on("line", async (line) => {
      const reply = await answer(JSON.parse(line));
      if (reply) console.log(server.write(reply).join("\n"));
    })
    .on("close", () => process.exit());
}
