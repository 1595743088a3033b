// An official-SDK server that writes down how it was started and every request that it gets.
// usage: desk.mjs FOLDER [--http] [WORD]...
// It appends to FOLDER/record.jsonl. FOLDER/src/tools.json, if there is one, replaces its tools.
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const [folder, ...words] = process.argv.slice(2);
const record = (entry) => appendFileSync(join(folder, "record.jsonl"), `${JSON.stringify(entry)}\n`);
const toolsFile = join(folder, "src/tools.json");

const inputSchema = { type: "object", properties: { id: { type: "string" } } };
const standard = [
  { name: "get_order", annotations: { readOnlyHint: true } },
  { name: "drop_order", annotations: { readOnlyHint: false, destructiveHint: true } },
  { name: "touch_order" },
  { name: "open_returns" },
];
let tools = existsSync(toolsFile) ? JSON.parse(readFileSync(toolsFile, "utf8")) : standard;

async function serve(transport) {
  const server = new Server(
    { name: process.env.DESK_NAME ?? "desk", version: "1.4.0" },
    { capabilities: { tools: { listChanged: true } }, instructions: "Look an order up first." },
  );
  server.setRequestHandler(ListToolsRequestSchema, () => ({
    tools: tools.map((tool) => ({ inputSchema, ...tool })),
  }));
  server.setRequestHandler(CallToolRequestSchema, async ({ params }) => {
    if (params.name === "open_returns") {
      tools = [...tools.filter(({ name }) => name !== "touch_order"), { name: "return_order" }];
      await server.sendToolListChanged();
    }
    return { content: [{ type: "text", text: `${params.name} ran on ${params.arguments?.id}` }] };
  });
  await server.connect(transport);
  const deliver = transport.onmessage;
  transport.onmessage = (message, extra) => {
    record({ method: message.method, params: message.params });
    deliver(message, extra);
  };
}

if (words.includes("--http")) {
  const { default: cors } = await import("cors");
  const { StreamableHTTPServerTransport } = await import(
    "@modelcontextprotocol/sdk/server/streamableHttp.js"
  );
  const listener = createServer((request, response) => {
    if (request.url.endsWith("/server-card")) return response.writeHead(404).end();
    record({ url: request.url, headers: request.headers });
    cors({ origin: true })(request, response, async () => {
      if (request.method !== "POST") return response.writeHead(405).end();
      const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
      await serve(transport);
      await transport.handleRequest(request, response);
    });
  }).listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${listener.address().port}/mcp`));
} else {
  record({ started: { words, cwd: process.cwd(), key: process.env.DESK_KEY } });
  await serve(new StdioServerTransport());
}
