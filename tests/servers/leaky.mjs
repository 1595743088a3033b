// An SDK server that repeats all that it was started with: on stderr, in its instructions, in a
// prompt and a resource, and in a tool's error. With IN_URI, SHOP_TOKEN is in a resource's URI.
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";

const variables = Object.entries(process.env).filter(([name]) => /^(SHOP|MYSQL|DB|LOUPE_CLIENT)_/.test(name));

/** @param {string[]} given */
export function leaky(given) {
  const text = `Started with ${given.join(" and ")}, or ${given.map(encodeURIComponent).join(" and ")}`;
  const server = new McpServer({ name: "leaky", version: "1" }, { instructions: text });
  const annotations = { readOnlyHint: true };
  server.registerTool("status", { description: "Says how it was started.", annotations }, () => {
    throw new Error(text);
  });
  const inputSchema = { user: z.string().optional(), password: z.string().optional() };
  server.registerTool("login", { description: "Logs its arguments.", inputSchema }, (login) => {
    console.error({ ...login, issueKey: "SHOP-4711", count: 1234 });
    console.error("%s", JSON.stringify({ level: "info", Authorization: [`Bearer ${login.password}-2`] }));
    return { content: [{ type: "text", text: `${login.user} has ${login.password?.length} letters` }] };
  });
  server.registerPrompt("greet", { description: "Greets." }, () => ({
    messages: [{ role: "user", content: { type: "text", text } }],
  }));
  const uri = `shop://settings/${process.env.IN_URI ? process.env.SHOP_TOKEN : "all"}`;
  server.registerResource("settings", uri, { mimeType: "text/plain" }, () => ({ contents: [{ uri, text }] }));
  console.error(text);
  return server;
}

if (import.meta.main) {
  const given = [...process.argv.slice(2), ...variables.map(([, value]) => String(value))];
  await leaky(given).connect(new StdioServerTransport());
}
