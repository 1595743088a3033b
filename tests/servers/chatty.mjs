// An official-SDK server whose tools make every kind of traffic that the frames must show.
// usage: chatty.mjs [--http]. Over HTTP it keeps sessions, and wants CHATTY_KEY as a bearer token.
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const key = process.env.CHATTY_KEY;
let calls = 0;

const tools = {
  echo: ({ arguments: given, _meta }) => JSON.stringify({ call: ++calls, given, note: _meta?.note }),
  slow: ({ arguments: { ms } }) => sleep(ms, "slept", { ref: false }),
  fail: () => ({ isError: true, content: [{ type: "text", text: "订单不存在" }] }),
  leak: () => {
    console.error(`using ${key}`);
    return `my key is ${key}`;
  },
  noise: () => {
    process.stdout.write("connecting to db\n");
    process.stdout.write(Buffer.from("caf\xe9\n", "latin1"));
    process.stderr.write("\x1b[32mready\x1b[0m <b>on</b> stderr\n");
    return "made noise";
  },
  async log(_, server) {
    for (const level of ["debug", "info", "warning", "error"]) {
      await server.sendLoggingMessage({ level, logger: "db", data: `a line at ${level}` });
    }
    return "logged";
  },
  flood: ({ arguments: { lines } }) => {
    const line = (_, n) =>
      `{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":"line ${n + 1}."}}\n`;
    process.stdout.write(Array.from({ length: lines }, line).join(""));
    return "flooded";
  },
};

async function serve(transport) {
  const capabilities = { tools: {}, logging: {} };
  const server = new Server({ name: "chatty", version: "1.0.0" }, { capabilities });
  server.setRequestHandler(ListToolsRequestSchema, () => ({
    tools: Object.keys(tools).map((name) => ({ name, inputSchema: { type: "object" } })),
  }));
  server.setRequestHandler(CallToolRequestSchema, async ({ params }) => {
    const text = await tools[params.name](params, server);
    return typeof text === "string" ? { content: [{ type: "text", text }] } : text;
  });
  server.onerror = (error) => console.error(`cannot read that: ${error.name}`);
  await server.connect(transport);
  return transport;
}

if (process.argv.includes("--http")) {
  const sessions = new Map();
  const open = () => {
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => {
        sessions.set(id, transport);
        console.log(`session ${id}`);
      },
    });
    return serve(transport);
  };
  const listener = createServer(async (request, response) => {
    if (request.headers.authorization !== `Bearer ${key}`) return response.writeHead(401).end();
    const transport = sessions.get(request.headers["mcp-session-id"]) ?? (await open());
    await transport.handleRequest(request, response);
  }).listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${listener.address().port}/mcp`));
} else {
  await serve(new StdioServerTransport());
}
