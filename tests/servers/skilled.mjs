// An official-SDK server with the skills in a folder, and a tool that samples with tools.
// usage: skilled.mjs FOLDER [--http [--cors]]
import { McpServer } from "@modelcontextprotocol/server";
import { loadSkills } from "@modelcontextprotocol/server/ext/skills/node";
import { serveFactory } from "./serve-factory.mjs";

const skills = await loadSkills(process.argv[2]);

function desk() {
  const server = new McpServer({ name: "desk", version: "1.0.0" }, { extensions: [skills] });
  server.registerTool("plan_refund", { description: "Has a model choose the next step of a refund." }, async () => {
    const reply = await server.server.createMessage({
      messages: [{ role: "user", content: { type: "text", text: "Refund order 7." } }],
      tools: [{ name: "find_order", inputSchema: { type: "object", properties: { id: { type: "integer" } } } }],
      maxTokens: 50,
    });
    return { content: [{ type: "text", text: JSON.stringify(reply) }] };
  });
  return server;
}

await serveFactory(desk);
