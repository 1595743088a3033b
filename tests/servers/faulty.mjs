// A server with one tool for each way to misbehave. No SDK would send these bytes.
// usage: faulty.mjs [--http]. Its prompts come in pages that never end if ENDLESS is set.
import { createServer } from "node:http";
import { createInterface } from "node:readline";

const MiB = 1 << 20;
const message = (members) => JSON.stringify({ jsonrpc: "2.0", ...members });
const opening = (id) => `{"jsonrpc":"2.0","id":${id},"result":{"content":[{"type":"text","text":"`;
const saying = (id, text) => `${opening(id)}${text}"}]}}`;
const write = (stream, bytes) => new Promise((done) => stream.write(bytes, done));

let requests = 0;
let onPong;

/** Each gets the request's id and a `link`: `send` a message, `write` part of one, or `cut` off. */
const tools = {
  healthy: (id, link, { word }) => link.send(saying(id, word)),
  async endless_line(id, link) {
    await link.write(opening(id));
    const [since, filler] = [requests, Buffer.alloc(MiB, "a")];
    while (requests === since && !link.isClosed?.()) await link.write(filler);
  },
  deep_brackets(id, link) {
    const brackets = "[".repeat(100_000) + "]".repeat(100_000);
    link.send(`{"jsonrpc":"2.0","id":${id},"result":{"structuredContent":${brackets}}}`);
  },
  invalid_utf8: (id, link) => link.send(Buffer.from(saying(id, "caf\xe9 au lait"), "latin1")),
  async cut_stream(id, link) {
    await link.write(`${opening(id)}half a mess`);
    link.cut();
  },
  async stderr_flood(id, link) {
    for (let n = 0; n < 16; n++) await write(process.stderr, `${"e".repeat(1023)}\n`.repeat(1024));
    await write(process.stderr, "the flood is over\n");
    link.send(saying(id, "Still here"));
  },
  stop_reading(id, link) {
    link.send(saying(id, "Deaf from now on"));
    process.stdin.pause();
    setInterval(() => {}, 1000);
  },
  hang: () => console.error(`process ${process.pid} is thinking`),
  /** Answers once the client has read 4 MiB of notifications, and a ping behind them. */
  async chatter(id, link) {
    for (let n = 1; n <= 4000; n++) {
      const params = { level: "info", data: `line ${n} ${"x".repeat(1000)}` };
      await link.send(message({ method: "notifications/message", params }));
    }
    await new Promise((done) => {
      onPong = done;
      link.send(message({ id: "behind", method: "ping" }));
    });
    await fetch(process.env.WHEN_READ);
    link.send(saying(id, "All was read"));
  },
};

const inputSchema = { type: "object", properties: { word: { type: "string" } } };
const results = {
  initialize: () => ({
    protocolVersion: "2025-11-25",
    serverInfo: { name: "faulty", version: "1" },
    capabilities: { tools: {}, logging: {}, ...(process.env.ENDLESS && { prompts: {} }) },
  }),
  "tools/list": () => ({
    tools: Object.keys(tools).map((name) => ({ name, inputSchema })),
  }),
  "prompts/list": ({ cursor = "1" } = {}) => ({
    prompts: [{ name: `page_${cursor}` }],
    nextCursor: String(Number(cursor) + 1),
  }),
};

function handle({ id, method, params }, link) {
  if (id === "behind") return onPong();
  if (id === undefined) return;
  requests++;
  if (method === "tools/call")
    return tools[params.name](JSON.stringify(id), link, params.arguments);
  const error = { code: -32601, message: "Method not found" };
  link.send(message(method in results ? { id, result: results[method](params) } : { id, error }));
}

const joined = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)));

if (process.argv.includes("--http")) {
  const { default: cors } = await import("cors");
  const answer = async (request, response) => {
    if (request.method !== "POST") return response.writeHead(405).end();
    const received = JSON.parse(Buffer.concat(await request.toArray()));
    if (received.id === undefined) return response.writeHead(202).end();
    response.writeHead(200, { "content-type": "text/event-stream" }).write("data: ");
    handle(received, {
      send: (bytes) => response.end(joined(bytes, "\n\n")),
      write: (bytes) => write(response, bytes),
      isClosed: () => response.destroyed,
      cut: () => response.socket.end(),
    });
  };
  const listener = createServer((request, response) =>
    cors({ origin: true })(request, response, () => answer(request, response)),
  ).listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${listener.address().port}/mcp`));
} else {
  let isInLine = false;
  const link = {
    send(bytes) {
      const line = joined(isInLine ? "\n" : "", bytes, "\n");
      isInLine = false;
      return write(process.stdout, line);
    },
    write(bytes) {
      isInLine = true;
      return write(process.stdout, bytes);
    },
    cut: () => process.exit(9),
  };
  createInterface({ input: process.stdin }).on("line", (line) => handle(JSON.parse(line), link));
}
