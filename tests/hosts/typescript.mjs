// A host made with the official TypeScript client. It works with tests/servers/courier.py, or with
// anything that answers as that did, and prints what it saw as one line of JSON.
// usage: typescript.mjs legacy|modern stdio COMMAND [ARG]...
//        typescript.mjs legacy|modern http|sse URL
import {
  Client,
  SSEClientTransport,
  StreamableHTTPClientTransport,
} from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [era, kind, target, ...args] = process.argv.slice(2);
const transports = {
  stdio: () => new StdioClientTransport({ command: target, args, env: process.env }),
  http: () => new StreamableHTTPClientTransport(new URL(target)),
  sse: () => new SSEClientTransport(new URL(target)),
};
const client = new Client(
  { name: "typescript-host", version: "1.0.0" },
  {
    capabilities: { elicitation: { form: {} } },
    versionNegotiation: { mode: era === "modern" ? { pin: "2026-07-28" } : "legacy" },
  },
);
const [questions, progress] = [[], []];
client.setRequestHandler("elicitation/create", ({ params }) => {
  questions.push(params.message);
  return { action: "accept", content: { value: "Oslo" } };
});
await client.connect(transports[kind]());

const call = (name, input, options) => client.callTool({ name, arguments: input }, options);
const text = ({ content }) => content[0].text;
const onprogress = (it) => progress.push(it.progress);
const seen = {
  server: client.getServerVersion().name,
  tools: (await client.listTools()).tools.map(({ name }) => name),
  packed: text(await call("pack", { boxes: 3 }, { onprogress })),
  progress,
  shipped: text(await call("ship", {})),
  questions,
  isError: (await call("pack", { boxes: 0 })).isError,
  rates: (await client.readResource({ uri: "courier://rates" })).contents[0].text,
};
await client.close();
console.log(JSON.stringify(seen));
