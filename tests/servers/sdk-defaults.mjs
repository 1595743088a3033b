// One small server as each official TypeScript SDK makes it, with nothing tuned.
//   sdk-defaults.mjs 1|2 [--http] [--stateless]
import { randomUUID } from "node:crypto";
import { z } from "zod";
import { serveFactory } from "./serve-factory.mjs";

const has = (word) => process.argv.includes(word);
const { McpServer, ResourceTemplate } = await import(
  has("1") ? "@modelcontextprotocol/sdk/server/mcp.js" : "@modelcontextprotocol/server"
);
const schema = (shape) => (has("1") ? shape : z.object(shape));

function library() {
  const server = new McpServer({ name: "library", version: "1.0.0" });
  const config = {
    description: "Finds a book by its number.",
    inputSchema: schema({ id: z.string().describe("The book's number") }),
    outputSchema: schema({ due: z.iso.datetime() }),
    annotations: { readOnlyHint: true },
  };
  server.registerTool("find_book", config, ({ id }) => {
    if (id !== "7") throw new Error(`No book ${id}`);
    return { content: [{ type: "text", text: "Dune" }], structuredContent: { due: "2031-01-02T03:04:05Z" } };
  });
  const about = { description: "When it is open.", mimeType: "text/plain" };
  const read = (uri) => ({ contents: [{ uri: uri.href, mimeType: "text/plain", text: "Nine to five." }] });
  server.registerResource("hours", "lib://hours", about, read);
  server.registerResource("branch", new ResourceTemplate("lib://branches/{id}", { list: undefined }), about, read);
  const prompt = { description: "Asks for a review.", argsSchema: schema({ title: z.string().describe("The book") }) };
  server.registerPrompt("review", prompt, ({ title }) => ({
    messages: [{ role: "user", content: { type: "text", text: `Review ${title}.` } }],
  }));
  return server;
}

async function serveFirstVersion() {
  const { StreamableHTTPServerTransport } = await import("@modelcontextprotocol/sdk/server/streamableHttp.js");
  const { createMcpExpressApp } = await import("@modelcontextprotocol/sdk/server/express.js");
  const [app, sessions] = [createMcpExpressApp(), new Map()];
  app.all("/mcp", async (request, response) => {
    let transport = sessions.get(request.headers["mcp-session-id"]);
    if (!transport && request.headers["mcp-session-id"]) return response.sendStatus(404);
    if (!transport) {
      transport = new StreamableHTTPServerTransport({
        sessionIdGenerator: has("--stateless") ? undefined : randomUUID,
        onsessioninitialized: (id) => sessions.set(id, transport),
      });
      await library().connect(transport);
    }
    await transport.handleRequest(request, response, request.body);
  });
  const listener = app.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${listener.address().port}/mcp`));
}

if (!has("1")) await serveFactory(library);
else if (has("--http")) await serveFirstVersion();
else {
  const { StdioServerTransport } = await import("@modelcontextprotocol/sdk/server/stdio.js");
  await library().connect(new StdioServerTransport());
}
