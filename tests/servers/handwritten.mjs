// A server written without an SDK, which gets one thing about its bytes wrong.
// usage: handwritten.mjs MISTAKE [--always] [--http | --json | --sse]
// It makes the mistake in its answer to tools/call, or with --always in every answer.
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { inspect } from "node:util";

const [mistake, ...flags] = process.argv.slice(2);
const json = JSON.stringify;
const pretty = (message) => json(message, null, 2);
const number = (word) => (message) => json(message).replace('"ratio":0.5', `"ratio":${word}`);
/** 你好, and 誠, whose second byte is a backslash. */
const gbk = (bytes) => (message) => Buffer.from(json(message).replace("hello", bytes), "latin1");
const joined = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)));

/** The message's own bytes, on any transport. */
const bodies = {
  nan: number("NaN"),
  infinity: number("-Infinity"),
  gbk: gbk("\xc4\xe3\xba\xc3"),
  "gbk-backslash": gbk("\xd5\x5c"),
  bom: (message) => `\ufeff${json(message)}`,
  twice: (message) => json(json(message)),
  printed: (message) => inspect(message, { depth: null, breakLength: Infinity, compact: true }),
};

const lines = {
  "content-length": (it) => `Content-Length: ${Buffer.byteLength(json(it))}\r\n\r\n${json(it)}`,
  pretty: (it) => `${pretty(it)}\n`,
  "no-newline": json,
  "escaped-newline": (it) => `${json(it)}\\n`,
  bytes: (it) => `b'${json(it)}'\n`,
  "logs-results": (it) =>
    joined(
      `${json({ level: "info", id: it.id, result: { allowed: true } })}\n`,
      `upstream said: ${json({ ...it, result: { content: [] } })}\n`,
      `${json(it)}\n`,
    ),
  "utf-16": (it) => Buffer.from(`\ufeff${json(it)}\r\n`, "utf16le"),
  "utf-16be": (it) => Buffer.from(`${json(it)}\n`, "utf16le").swap16(),
  logs: (it) =>
    joined(
      `${pretty({ port: 1 })}\n${pretty(it)}\nContent-Length: 9\n`,
      [0xc4, 0xe3, 10, 0xba],
      `${json(it)}\n`,
    ),
};

const events = {
  "no-blank-line": (it) => `data: ${json(it)}\n`,
  "bare-json": json,
  "data-twice": (it) => `data: data: ${json(it)}\n\n`,
  "bare-json-event": (it) => `${json(it)}\n\n`,
  pretty: (it) => `data: ${pretty(it)}\n\n`,
  "utf-16": (it) => Buffer.from(`data: ${json(it)}\n\n`, "utf16le"),
};

const extra = { ratio: 0.5, word: "hello" };
const tool = {
  name: "greet",
  description: "Says a greeting to whoever asks for one.",
  inputSchema: { type: "object" },
  annotations: { readOnlyHint: true },
};
const results = {
  initialize: {
    protocolVersion: "2025-11-25",
    serverInfo: { name: "handwritten", version: "1" },
    capabilities: { tools: {} },
    _meta: extra,
  },
  ping: {},
  "tools/list": { tools: [tool] },
  "tools/call": { content: [{ type: "text", text: "Done" }], _meta: extra },
};

/** The bytes of the answer. `framings` are the wrong ones, and `frame` is the right one. */
function answer({ id, method }, framings, frame) {
  const error = { code: -32601, message: "Method not found" };
  const message = {
    jsonrpc: "2.0",
    id,
    ...(method in results ? { result: results[method] } : { error }),
  };
  const made = flags.includes("--always") || method === "tools/call" ? mistake : "none";
  return framings[made]?.(message) ?? frame((bodies[made] ?? json)(message));
}

const asEvent = (body) => joined("data: ", body, "\n\n");
const eventStream = { "content-type": "text/event-stream" };
let stream;

async function overHttp(request, response) {
  if (request.method === "GET" && flags.includes("--sse")) {
    stream = response.writeHead(200, eventStream);
    return stream.write(`event: endpoint\ndata: /messages\n${mistake === "endpoint" ? "" : "\n"}`);
  }
  if (request.method !== "POST" || (flags.includes("--sse") && request.url !== "/messages")) {
    return response.writeHead(405).end();
  }
  const received = JSON.parse(Buffer.concat(await request.toArray()));
  if (received.id === undefined) return response.writeHead(202).end();
  if (stream) {
    stream.write(answer(received, events, asEvent));
    return response.writeHead(202).end();
  }
  if (flags.includes("--json")) {
    const wrong = { event: (it) => asEvent(json(it)), "utf-16": lines["utf-16"] };
    response.writeHead(200, { "content-type": "application/json" });
    return response.end(answer(received, wrong, (body) => body));
  }
  response.writeHead(200, eventStream).end(answer(received, events, asEvent));
}

if (flags.some((flag) => ["--http", "--json", "--sse"].includes(flag))) {
  const listener = createServer(overHttp).listen(0, "127.0.0.1", () =>
    console.log(`http://127.0.0.1:${listener.address().port}/mcp`),
  );
} else {
  createInterface({ input: process.stdin }).on("line", (line) => {
    // A language server's reader takes each line for a header, and waits for the blank one.
    if (mistake === "reads-headers") return;
    const received = JSON.parse(line);
    if (received.id === undefined || !received.method) return;
    if (mistake === "echoes") console.log(line);
    process.stdout.write(answer(received, lines, (body) => joined(body, "\n")));
  });
}
