// Answers each call at once, so that a round trip's time is that of whatever stands between.
// usage: answerer.mjs [--http]
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";

/** @param {string} request */
function answer(request) {
  const { id, params } = JSON.parse(request);
  const content = [
    { type: "text", text: `Order ${params.arguments.id} was paid, and ships tomorrow.` },
  ];
  return JSON.stringify({ jsonrpc: "2.0", id, result: { content } });
}

if (process.argv.includes("--http")) {
  const server = createServer(async (request, response) => {
    const body = answer(await text(request));
    response
      .writeHead(200, { "content-type": "application/json", "content-length": body.length })
      .end(body);
  });
  server.listen(0, "127.0.0.1", () => {
    console.log(`http://127.0.0.1:${/** @type {{ port: number }} */ (server.address()).port}/mcp`);
  });
} else {
  createInterface(process.stdin).on("line", (line) => process.stdout.write(`${answer(line)}\n`));
}
