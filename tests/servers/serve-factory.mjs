import { createMcpHandler } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

/** Serves over stdio, or with --http on a free loopback port; --cors lets a page reach it. */
export async function serveFactory(factory, options) {
  if (!process.argv.includes("--http")) return serveStdio(factory, options);
  const { createMcpExpressApp } = await import("@modelcontextprotocol/express");
  const { toNodeHandler } = await import("@modelcontextprotocol/node");
  const { default: cors } = await import("cors");
  const app = createMcpExpressApp();
  if (process.argv.includes("--cors")) app.use(cors({ origin: true }));
  const handle = toNodeHandler(createMcpHandler(factory, options));
  app.all("/mcp", (request, response) => handle(request, response, request.body));
  const listener = app.listen(0, "127.0.0.1", () => {
    console.log(`http://127.0.0.1:${listener.address().port}/mcp`);
  });
}
