// A server made with the official TypeScript SDK that speaks only 2026-07-28.
// usage: modern.mjs [--http [--cors]]
import { McpServer, ResourceTemplate } from "@modelcontextprotocol/server";
import { z } from "zod";
import { serveFactory } from "./serve-factory.mjs";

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

await serveFactory(depot, { legacy: "reject" });
