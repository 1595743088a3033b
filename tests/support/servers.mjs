import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { extname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { defer, fixture, root } from "./basics.mjs";
import { startProcess } from "./processes.mjs";

export const node = process.execPath;
export const python = join(root, ".venv/bin/python");
const everything = join(root, "node_modules/@modelcontextprotocol/server-everything/dist/index.js");

/** The commands of stdio servers made with the official SDKs. */
export const servers = {
  everything: [node, everything, "stdio"],
  modern: [node, fixture("servers/modern.mjs")],
  fetch: [python, "-m", "mcp_server_fetch"],
};

/** Starts an HTTP server that listens on loopback and prints its URL. Options: env, cwd. */
export async function startServer(t, argv, options) {
  const server = startProcess(t, argv, options);
  const [url] = await server.printed(/https?:\/\/(?:127\.0\.0\.1|localhost):\d+\S*(?=\s)/);
  return { ...server, url, origin: new URL(url).origin };
}

/** server-everything over "sse" or "streamableHttp". It allows CORS. */
export async function startEverything(t, transport) {
  const loopback = pathToFileURL(fixture("servers/loopback.mjs")).href;
  const argv = [node, "--import", loopback, everything, transport];
  const server = await startServer(t, argv);
  return { ...server, url: server.origin + (transport === "sse" ? "/sse" : "/mcp") };
}

/** A server of the 2026-07-28 revision only. */
export const startModern = (t, { cors = false } = {}) =>
  startServer(t, [...servers.modern, "--http", ...(cors ? ["--cors"] : [])]);

/** The Python SDK's server as it comes, which is without CORS. */
export const startPython = (t) => startServer(t, [python, fixture("servers/default_python.py")]);

/** Serves a `(request, response)` handler from this process, and gives its origin. */
export async function serve(t, handler) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  defer(t, () => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/** What Trunk built for scripts/test. */
export const siteFolder = join(root, "target/site");

const strictPolicy =
  "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; style-src 'self'; " +
  "img-src 'self' blob: data:; media-src blob: data:; connect-src http: https: ws:; " +
  "worker-src 'self'; frame-src 'self'; base-uri 'none'; form-action 'none'";
/** The one exception, as docs/hosting.md has it. */
const sandboxPolicy = "sandbox allow-scripts allow-forms; frame-ancestors 'self'";

const mediaTypes = {
  ".css": "text/css",
  ".html": "text/html",
  ".js": "text/javascript",
  ".json": "application/json",
  ".svg": "image/svg+xml",
  ".wasm": "application/wasm",
};

/**
 * Serves the static site under a sub-path with a strict policy, and gives its URL. `files` adds
 * to it or replaces, by name; `headers` go on every response.
 */
export async function serveSite(t, { files = {}, headers = {} } = {}) {
  const base = "/tools/loupe/";
  const read = (name) => readFile(join(siteFolder, name)).catch(() => undefined);
  const origin = await serve(t, async (request, response) => {
    const { pathname } = new URL(request.url, "http://site");
    const name = pathname.startsWith(base) && (pathname.slice(base.length) || "index.html");
    const content = name && (name in files ? files[name] : await read(name));
    if (!content) return response.writeHead(404).end();
    const type = mediaTypes[extname(name)] ?? "application/octet-stream";
    const policy = name === "sandbox.html" ? sandboxPolicy : strictPolicy;
    const own = { "content-type": type, "content-security-policy": policy };
    response.writeHead(200, { ...own, ...headers }).end(content);
  });
  return origin + base;
}
