// Zod's unions, and other things that a form or a result must keep. Each tool repeats its arguments.
import { McpServer } from "@modelcontextprotocol/server";
import { z } from "zod";
import { serveFactory } from "./serve-factory.mjs";

const shape = (kind, size) => z.object({ kind: z.literal(kind).default(kind), [size]: z.number().default(1) });
const shapes = [shape("circle", "radius"), shape("square", "side")];
const tools = {
  plain: { value: z.union(shapes).default({ kind: "circle", radius: 1 }) },
  tagged: { value: z.discriminatedUnion("kind", shapes) },
  optional: { value: z.discriminatedUnion("kind", shapes).nullish() },
  scalar: { value: z.union([z.number().int(), z.string()]).default(5) },
  order: {
    note: z.string().min(3),
    count: z.number(),
    size: z.string().default("large"),
    confirm: z.literal(true).optional(),
    tags: z.array(z.string()).default(["new"]),
  },
};

await serveFactory(() => {
  const server = new McpServer({ name: "unions", version: "1.0.0" });
  const say = (text) => ({ content: [{ type: "text", text }] });
  for (const [name, fields] of Object.entries(tools)) {
    server.registerTool(name, { inputSchema: z.object(fields) }, (given) => say(`got ${JSON.stringify(given)}`));
  }
  server.registerTool("echo", { inputSchema: z.object({ text: z.string() }) }, ({ text }) => say(text));
  server.registerTool("slow", {}, async ({ mcpReq }) => {
    const params = { progress: 0.75, progressToken: mcpReq._meta.progressToken };
    await mcpReq.notify({ method: "notifications/progress", params });
    return new Promise(() => {});
  });
  server.registerTool("complain", {}, () => {
    console.error(new Error("an earlier trouble"));
    return say("complained");
  });
  server.registerTool("die", {}, () => new Promise(() => setTimeout(() => null.cause)));
  return server;
});
