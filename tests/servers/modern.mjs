// A server made with the official TypeScript SDK that speaks only 2026-07-28.
// Over stdio, or with --http on a free loopback port; --cors lets a page reach it.
import { McpServer, ResourceTemplate, createMcpHandler } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

function depot() {
  const server = new McpServer(
    { name: "depot", version: "3.1.0" },
    { instructions: "Count the stock of a part before promising a delivery." },
  );
  server.registerTool(
    "count_stock",
    {
      description: "Counts how many of one part are on the shelves.",
      inputSchema: z.object({ part: z.string().describe("The part's name") }),
      outputSchema: z.object({ part: z.string(), count: z.number().int() }),
      annotations: { readOnlyHint: true },
    },
    ({ part }) => {
      const stock = { part, count: part.length * 100 };
      return { content: [{ type: "text", text: JSON.stringify(stock) }], structuredContent: stock };
    },
  );
  server.registerTool(
    "await_delivery",
    { description: "Waits for a delivery that never comes.", annotations: { readOnlyHint: true } },
    () => {
      console.error("waiting at the gate");
      return new Promise(() => {});
    },
  );
  const text = (uri, words) => ({
    contents: [{ uri: uri.href, mimeType: "text/plain", text: words }],
  });
  server.registerResource(
    "opening-hours",
    "depot://hours",
    { description: "When the depot is open.", mimeType: "text/plain" },
    (uri) => text(uri, "Open from six until noon."),
  );
  server.registerResource(
    "shelf",
    new ResourceTemplate("depot://shelves/{aisle}", { list: undefined }),
    { description: "What one aisle holds.", mimeType: "text/plain" },
    (uri, { aisle }) => text(uri, `Aisle ${aisle} holds washers.`),
  );
  server.registerPrompt(
    "reorder",
    {
      description: "Drafts an order for a part.",
      argsSchema: z.object({ part: z.string().describe("The part's name") }),
    },
    ({ part }) => ({
      messages: [{ role: "user", content: { type: "text", text: `Order more of ${part}.` } }],
    }),
  );
  return server;
}

if (process.argv.includes("--http")) {
  const { createMcpExpressApp } = await import("@modelcontextprotocol/express");
  const { toNodeHandler } = await import("@modelcontextprotocol/node");
  const { default: cors } = await import("cors");
  const app = createMcpExpressApp();
  if (process.argv.includes("--cors")) app.use(cors({ origin: true }));
  const handle = toNodeHandler(createMcpHandler(depot, { legacy: "reject" }));
  app.all("/mcp", (request, response) => handle(request, response, request.body));
  const listener = app.listen(0, "127.0.0.1", () => {
    console.log(`http://127.0.0.1:${listener.address().port}/mcp`);
  });
} else {
  serveStdio(depot, { legacy: "reject" });
}
