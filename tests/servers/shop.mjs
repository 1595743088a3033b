// An official-SDK server over HTTP that is deployed again and again on one port.
// usage: shop.mjs --kind sessions|stateless|modern --port N --release N --record FILE [--fault]
// Release 2 drops old_report, and marks get_stock destructive.
import { randomUUID } from "node:crypto";
import { appendFileSync } from "node:fs";
import { createServer } from "node:http";
import { parseArgs } from "node:util";
import { NodeStreamableHTTPServerTransport, toNodeHandler } from "@modelcontextprotocol/node";
import { McpServer, createMcpHandler } from "@modelcontextprotocol/server";
import cors from "cors";

const text = { type: "string" };
const options = { kind: text, port: text, release: text, record: text, fault: { type: "boolean" } };
const { kind, port, release, record, fault } = parseArgs({ options }).values;
const uri = "shop://库存".replace(/\P{ASCII}+/u, encodeURIComponent);
const say = (text) => ({ content: [{ type: "text", text }] });
let restocks = 0;

function shop(announce) {
  const capabilities = { resources: { subscribe: true } };
  const server = new McpServer({ name: "shop", version: `${release}.0.0` }, { capabilities });
  const tool = (name, readOnlyHint, work = () => {}) =>
    server.registerTool(name, { description: "Works on the shop's shelves.", annotations: { readOnlyHint, destructiveHint: name === "get_stock" && !readOnlyHint } }, async () => {
      appendFileSync(record, `${name}\n`);
      await work();
      return say(`${name} ran in release ${release}`);
    });
  tool("get_stock", release === "1");
  tool("cancel_order", true);
  tool("hang", false, () => new Promise(() => {}));
  if (release === "1") tool("old_report", true);
  let isSubscribed = false;
  tool("restock", false, () => {
    restocks += 1;
    return announce ? announce() : isSubscribed && server.server.sendResourceUpdated({ uri });
  });
  const about = { description: "What is on the shelves.", mimeType: "text/plain" };
  const lines = () => Array.from({ length: 200 }, (_, at) => `shelf ${at}: ${restocks} restocks`);
  server.registerResource("stock", uri, about, () => ({
    contents: [{ uri, mimeType: "text/plain", text: lines().join("\n") }],
  }));
  for (const verb of ["subscribe", "unsubscribe"]) {
    server.server.setRequestHandler(`resources/${verb}`, () => {
      isSubscribed = verb === "subscribe";
      return {};
    });
  }
  return server;
}

const sessions = new Map();
async function withSessions(request, response) {
  const id = request.headers["mcp-session-id"];
  if (id && !sessions.has(id)) return response.writeHead(404).end();
  if (id) return sessions.get(id).handleRequest(request, response);
  const transport = new NodeStreamableHTTPServerTransport({
    sessionIdGenerator: randomUUID,
    onsessioninitialized: (id) => sessions.set(id, transport),
  });
  await shop().connect(transport);
  return transport.handleRequest(request, response);
}

async function stateless(request, response) {
  if (request.method !== "POST") return response.writeHead(405).end();
  const transport = new NodeStreamableHTTPServerTransport({ sessionIdGenerator: undefined });
  await shop().connect(transport);
  if (fault) {
    const { writeHead } = response;
    response.writeHead = (status, ...rest) => writeHead.call(response, status === 202 ? 204 : status, ...rest);
  }
  return transport.handleRequest(request, response);
}

const handler = createMcpHandler(() => shop(() => handler.notify.resourceUpdated(uri)), { legacy: "reject" });
const handle = { sessions: withSessions, stateless, modern: toNodeHandler(handler) }[kind];
const allow = cors({ origin: true, exposedHeaders: ["Mcp-Session-Id"] });
const listener = createServer((request, response) => allow(request, response, () => handle(request, response)));
listener.listen(Number(port), "127.0.0.1", () => console.log(`http://127.0.0.1:${listener.address().port}/mcp`));
