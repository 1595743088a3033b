// A hand-written server for the audit, since an SDK would mend most faults.
//   index.mjs [--modern] [--http] [--token] [--fault NAME]... [--record FILE]
// The record has each message that it received, one on a line.
import { appendFileSync } from "node:fs";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";
import { parseArgs } from "node:util";
import { depot, RpcError, refuse } from "./depot.mjs";
import { breakdowns, faults } from "./faults.mjs";

const { values: flags } = parseArgs({
  options: {
    modern: { type: "boolean" },
    http: { type: "boolean" },
    token: { type: "boolean" },
    fault: { type: "string", multiple: true, default: [] },
    record: { type: "string" },
  },
});
const server = depot(flags.modern);
for (const name of flags.fault) (faults[name] ?? breakdowns[name])(server);

/** What 2026-07-28 asks a server to check. `headers` is undefined on stdio. */
function check({ method, params = {} }, headers) {
  const meta = (name) => params._meta?.[`io.modelcontextprotocol/${name}`];
  const mirrored = {
    "mcp-protocol-version": meta("protocolVersion"),
    "mcp-method": method,
    "mcp-name": params.name ?? params.uri,
  };
  const differs = ([name, value]) => value && !headers[name]?.startsWith("=?") && headers[name] !== value;
  if (method === "initialize") refuse(-32022, "Only 2026-07-28");
  if (headers && Object.entries(mirrored).some(differs)) refuse(-32020, "Header mismatch");
  if (meta("protocolVersion") !== "2026-07-28") refuse(-32022, "Unsupported version");
  if (!meta("clientCapabilities")) refuse(-32602, "_meta is incomplete");
}

/** True if the request has been answered. */
function guard(request, end) {
  const { auth } = server;
  const origin = `http://${request.headers.host}`;
  const documents = {
    "/.well-known/oauth-protected-resource/mcp": { resource: origin + auth.path, authorization_servers: [origin] },
    "/.well-known/oauth-authorization-server": {
      issuer: origin,
      authorization_endpoint: `${origin}/authorize`,
      token_endpoint: `${origin}/token`,
      ...auth.issuer,
    },
    "/token": auth.token,
  };
  const document = documents[request.url];
  if (document) return end(200, { "content-type": "application/json" }, JSON.stringify(document));
  if (auth.isEnforced && !request.headers.authorization) return end(auth.status, { "www-authenticate": "Bearer" });
}

/** Undefined for a notification. */
async function answer(message, headers) {
  if (flags.record) appendFileSync(flags.record, `${JSON.stringify(message)}\n`);
  const { id, method, params = {} } = message;
  if (id === undefined) return;
  try {
    if (server.modern && server.checksRequests) check(message, headers);
    for (const it of method === "tools/call" ? server.before(params) : []) {
      console.log(JSON.stringify({ jsonrpc: "2.0", ...it }));
    }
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
  const { origin, "mcp-session-id": session = http.session, "mcp-protocol-version": version } = request.headers;
  const end = (status, headers, body) => response.writeHead(status, headers).end(body);
  if (origin && /^http:\/\/(localhost|127\.0\.0\.1):/.test(origin)) {
    for (const name of http.cors ? ["allow-origin", "allow-headers", "expose-headers"] : []) {
      response.setHeader(`access-control-${name}`, "*");
    }
  } else if (origin && http.checksOrigin) return end(403);
  if (http.redirects && request.url === "/mcp") return end(307, { location: "/mcp/" });
  if (request.method === "OPTIONS") return end(204, { "access-control-allow-methods": "*" });
  if (http.card && request.url === "/mcp/server-card") return end(200, {}, JSON.stringify(http.card));
  if (flags.token && guard(request, end)) return;
  if (request.method !== "POST") return end(405);
  if (http.cookie) {
    response.setHeader("set-cookie", http.cookie);
    if (request.headers["mcp-session-id"] && request.headers.cookie !== http.cookie) return end(404);
  }
  if (session !== http.session || (request.headers["mcp-session-id"] && http.forgets?.())) return end(404);
  if (!modern && server.checksRequests && version > "2027") return end(400);
  const reply = await answer(await json(request), request.headers);
  if (!reply) return end(http.accepted);
  const statuses = { "-32601": http.unknown ?? 404, "-32602": 400, "-32020": 400, "-32022": 400 };
  const status = (modern && statuses[reply.error?.code]) || 200;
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
      const message = JSON.parse(line);
      const reply = message.method && (await answer(message));
      if (reply) console.log(server.write(reply).join("\n"));
    })
    .on("close", () => process.exit());
}
