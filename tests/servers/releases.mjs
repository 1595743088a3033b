// Two releases of one server, made with the official TypeScript SDK. The second has a change of
// every class. The argument is 1 or 2, or a file that holds one of those.
import { readFileSync } from "node:fs";
import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const isNext =
  (process.argv[2].length === 1 ? process.argv[2] : readFileSync(process.argv[2], "utf8")) === "2";
const answer = (text) => ({ content: [{ type: "text", text }] });

serveStdio(() => {
  const server = new McpServer({ name: "library", version: isNext ? "2.0.0" : "1.0.0" });
  const shelf = z.enum(isNext ? ["fiction", "science"] : ["fiction", "poetry", "science"]);
  server.registerTool(
    "find_book",
    {
      description: `Finds books by ${isNext ? "any part of their" : "their exact"} title. 按书名${isNext ? "模糊" : "精确"}查找。`,
      inputSchema: z.object({
        title: z.string().describe("The title"),
        shelf: shelf.optional().describe("Where to look"),
      }),
      annotations: isNext ? {} : { readOnlyHint: true },
    },
    ({ title }) => answer(JSON.stringify({ title, copies: 2 })),
  );
  server.registerTool(
    isNext ? "extend_loan" : "renew_loan",
    { description: "Gives the reader two more weeks." },
    () => answer("Done."),
  );
  server.registerResource(
    "hours",
    "library://hours",
    { description: "When it is open.", mimeType: "text/plain" },
    (uri) => ({
      contents: [
        {
          uri: uri.href,
          mimeType: "text/plain",
          text: `Until ${isNext ? "six" : "five"}, as of ${new Date().toISOString()}.`,
        },
      ],
    }),
  );
  const argsSchema = z.object({ reader: z.string().describe("The reader's name") });
  server.registerPrompt(
    "remind",
    { description: "Drafts a reminder.", argsSchema },
    ({ reader }) => {
      const text = `${isNext ? "Firmly" : "Gently"} remind ${reader} of the overdue book.`;
      return { messages: [{ role: "user", content: { type: "text", text } }] };
    },
  );
  return server;
});
