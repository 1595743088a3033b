// Servers that cannot be connected to, each for one reason. All listen on loopback.

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { createMcpExpressApp } from "@modelcontextprotocol/express";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import cors from "cors";
import express from "express";
import { serve } from "../support/index.mjs";

const exposedHeaders = ["Mcp-Session-Id", "WWW-Authenticate"];
export const openCors = cors({ exposedHeaders });

const mcp = () => new McpServer({ name: "staged", version: "1.0.0" });

/** The official SDK over Streamable HTTP, with one session at a time. */
export function streamable() {
  let transport;
  return async (request, response) => {
    if (!transport || request.body?.method === "initialize") {
      transport = new StreamableHTTPServerTransport({ sessionIdGenerator: randomUUID });
      await mcp().connect(transport);
    }
    await transport.handleRequest(request, response, request.body);
  };
}

/** The official SDK over HTTP+SSE, which announces /messages wherever it is mounted. */
export function legacySse() {
  const streams = new Map();
  return express
    .Router()
    .get("/sse", (_, response) => {
      const transport = new SSEServerTransport("/messages", response);
      streams.set(transport.sessionId, transport);
      return mcp().connect(transport);
    })
    .post("/messages", (request, response) =>
      streams.get(request.query.sessionId).handlePostMessage(request, response, request.body),
    );
}

/** Serves an Express app that `build` fills, and gives the URL of `path`. */
export async function stage(t, build, { path = "/mcp", before = openCors } = {}) {
  const app = express().use(before).use(express.json());
  build(app);
  return (await serve(t, app)) + path;
}

export const noCors = (_request, _response, next) => next();
export const working = (app) => app.all("/mcp", streamable());
const answering = (respond) => (app) =>
  app.all("/mcp", (request, response) => respond(response, request));

/** A second origin that notes whatever reaches it. */
export async function bystander(t) {
  const requests = [];
  const origin = await serve(t, (request, response) => {
    requests.push({ url: request.url, headers: request.headers });
    openCors(request, response, () => response.writeHead(404).end());
  });
  return { origin, requests };
}

/** A port that this test held a moment ago. */
async function closedPort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return `http://127.0.0.1:${port}/mcp`;
}

export const announcing = (endpoint) => (app) =>
  app.get("/sse", (_, response) => {
    response.type("text/event-stream").write(`event: endpoint\ndata: ${endpoint}\n\n`);
  });

const replying = (reply) =>
  answering((response, { body }) =>
    body?.method === "initialize"
      ? response.json({ jsonrpc: "2.0", id: body.id, ...reply })
      : response.sendStatus(400),
  );

/** What page and command line both see: the heading that each must give, and words under it. */
export const faults = {
  "nothing listening": {
    start: closedPort,
    cause: "Nothing is listening",
    says: /No server answered at http:\/\/127\.0\.0\.1:\d+/,
  },
  "/mcp for a server at /sse": {
    start: (t) => stage(t, (app) => app.use(legacySse())),
    cause: "The path is wrong",
    says: /Use http:\S+\/sse/,
    retry: /^Use http/,
  },
  "/sse for a server at /mcp": {
    start: (t) => stage(t, working, { path: "/sse" }),
    cause: "The path is wrong",
    says: /Use http:\S+\/mcp/,
    retry: /^Use http/,
  },
  "a web page": {
    start: (t) =>
      stage(
        t,
        answering((response) => response.send("<h1>Welcome</h1>")),
      ),
    cause: "The URL is a web page",
    says: /<h1>Welcome<\/h1>/,
  },
  "a redirect to a login page": {
    start: (t) =>
      stage(t, (app) => {
        app.all("/login", (_, response) => response.send("<form>Log in</form>"));
        answering((response) => response.redirect(307, "/login"))(app);
      }),
    cause: "The URL redirects",
    says: /leads to http:\S+\/login/,
  },
  "a stream that forgets its prefix": {
    start: (t) => stage(t, (app) => app.use("/x", legacySse()), { path: "/x/sse" }),
    cause: "The message URL lost its prefix",
    says: /resolves to http:\/\/127\.0\.0\.1:\d+\/messages\S* and so lacks the prefix \/x\./,
  },
  "a proxy with nothing behind it": {
    start: (t) =>
      stage(
        t,
        answering((response) => response.status(502).send("no upstream")),
      ),
    cause: "The server answers with an HTTP error",
    says: /gave 502[\s\S]*no upstream/,
  },
  "a 401 that is not OAuth": {
    start: (t) =>
      stage(
        t,
        answering((response) => response.set("WWW-Authenticate", "ApiKey").sendStatus(401)),
      ),
    cause: "The server wants authorization",
    says: /answered 401[\s\S]*add it as a header/,
  },
  "a 403": {
    start: (t) =>
      stage(
        t,
        answering((response) => response.sendStatus(403)),
      ),
    cause: "The server forbids access",
    says: /answered 403/,
  },
  "a 403 that only has the words host and origin in it": {
    start: (t) =>
      stage(
        t,
        answering((response) => response.status(403).json({ error: "kept from the origin server", host: "api-7" })),
      ),
    cause: "The server forbids access",
    says: /answered 403/,
  },
  "a 400 about another header, at the right URL": {
    start: (t) =>
      stage(
        t,
        answering((response) => response.status(400).type("text").send("Missing X-Db-Host header")),
      ),
    cause: "The server answers with an HTTP error",
    says: /^(?![\s\S]*No server was found)[\s\S]*gave 400/,
  },
  "a message that is cut off": {
    start: (t) =>
      stage(
        t,
        answering((response) => response.type("json").send('{"jsonrpc":"2.0","id":1,"result":')),
      ),
    cause: "The handshake failed",
    says: /no answer/,
  },
  "a refused Host": {
    start: (t) =>
      stage(t, (app) => working(app.use(createMcpExpressApp({ allowedHosts: ["mcp.test"] })))),
    cause: "The server refuses the Host",
    says: /does not list 127\.0\.0\.1/,
  },
  "a version from the future": {
    start: (t) =>
      stage(
        t,
        replying({ error: { code: -32602, message: "Unsupported", data: { supported: ["2099-01-01"] } } }),
      ),
    cause: "There is no common protocol version",
    says: /2099-01-01/,
  },
  "an error for initialize": {
    start: (t) => stage(t, replying({ error: { code: -32603, message: "database is down" } })),
    cause: "The handshake failed",
    says: /database is down/,
  },
};

export const pickyAboutOrigin = (app) =>
  working(app.use(createMcpExpressApp({ allowedOrigins: ["team.test"] })));

/** What only a page that connects directly runs into. */
export const browserFaults = {
  "no CORS": {
    start: (t) => stage(t, working, { before: noCors }),
    cause: "The server sends no CORS headers for this page",
    says: /a refused Origin, a wrong path[\s\S]*stdio-bridge http:\S+\/mcp/,
  },
  "no CORS, at a URL that holds a key": {
    start: (t) => stage(t, working, { before: noCors, path: "/mcp?api_key=open-sesame" }),
    cause: "The server sends no CORS headers for this page",
    says: /stdio-bridge 'http:\S+\/mcp\?api_key=\[redacted\]'/,
  },
  "authentication before the preflight": {
    start: (t) =>
      stage(t, working, {
        before: (request, response, next) =>
          request.method === "OPTIONS"
            ? response.sendStatus(401)
            : openCors(request, response, next),
      }),
    cause: "The CORS preflight fails",
    says: /must answer OPTIONS/,
  },
  "a header missing from the preflight": {
    start: (t) =>
      stage(t, working, {
        before: cors({ exposedHeaders, allowedHeaders: ["Content-Type", "Mcp-Session-Id"] }),
      }),
    cause: "The CORS preflight leaves out a header",
    says: /must list MCP-Protocol-Version\.[\s\S]*stdio-bridge http/,
  },
  "a session ID that is not exposed": {
    start: (t) => stage(t, working, { before: cors() }),
    cause: "Mcp-Session-Id is not exposed",
    says: /Expose-Headers must list Mcp-Session-Id[\s\S]*stdio-bridge http/,
  },
  "a challenge that is not exposed": {
    start: (t) =>
      stage(
        t,
        answering((response, { host }) =>
          response
            .set("WWW-Authenticate", `Bearer resource_metadata="http://${host}/m"`)
            .sendStatus(401),
        ),
        {
          before: (request, response, next) =>
            request.path === "/mcp" ? cors()(request, response, next) : next(),
        },
      ),
    cause: "WWW-Authenticate cannot be read",
    says: /cannot tell a header that is hidden/,
  },
  "a refused Origin": {
    start: (t) => stage(t, pickyAboutOrigin),
    cause: "The server refuses the Origin",
    says: /lacks http:\/\/127\.0\.0\.1:\d+/,
  },
  "a redirect of the preflight": {
    start: (t) =>
      stage(t, working, {
        before: (_, response) =>
          response.set("Access-Control-Allow-Origin", "*").redirect(307, "/v2"),
      }),
    cause: "The URL redirects",
    says: /does not follow a redirect of a preflight/,
  },
};
