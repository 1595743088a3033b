// Folders of skills for tests/servers/skilled.mjs, and servers that publish a card.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fixture, node, serve, tempDir } from "../support/index.mjs";
import { before } from "./deployment.mjs";

export const refunds = "---\r\nname: refunds\r\ndescription: >\r\n  Refund an order\r\n  by the book.\r\nlicense: MIT\r\nmetadata:\r\n  version: '1.0'\r\n---\r\n# Refunds\r\n\r\nFind the 订单 first.\r\n";

/** The server's command, and a function that writes more of its files. */
export function skilled(t) {
  const folder = tempDir(t);
  const write = (files) => {
    for (const [path, content] of Object.entries(files)) {
      mkdirSync(dirname(join(folder, path)), { recursive: true });
      writeFileSync(join(folder, path), content);
    }
  };
  write({
    "refunds/SKILL.md": refunds,
    "refunds/examples/email.md": "Dear customer\n",
    "refunds/seal.bin": Buffer.from([0xff, 0xfe, 0]),
    "triage/SKILL.md": "---\nname: triage\ndescription: Sort the tickets.\n---\nOldest first.\n",
  });
  return { argv: [node, fixture("servers/skilled.mjs"), folder], folder, write };
}

/** Stands before a server, and answers each path in `documents` with its JSON. Gives the URL. */
export async function publishing(t, origin, documents) {
  const rest = before(origin);
  const own = await serve(t, (request, response) => {
    if (!(request.url in documents)) return rest(request, response);
    const headers = { "content-type": "application/json", "access-control-allow-origin": "*" };
    response.writeHead(200, headers).end(JSON.stringify(documents[request.url]));
  });
  return `${own}/mcp`;
}

export const cardOf = (url, changes) => ({
  $schema: "https://static.modelcontextprotocol.io/schemas/v1/server-card.schema.json",
  name: "example.tools/desk",
  version: "1.0.0",
  description: "Refunds and tickets",
  remotes: [{ type: "streamable-http", url, supportedProtocolVersions: ["2025-11-25", "2026-07-28"] }],
  ...changes,
});
