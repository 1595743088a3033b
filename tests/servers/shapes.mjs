// A stdio server with awkward schemas and results. It uses no SDK, so nothing is corrected or
// rounded, and a request without an answer of its own gets its params back as text.
import { createInterface } from "node:readline";

const [remote = "http://127.0.0.1:1"] = process.argv.slice(2);
const text = (words) => ({ type: "text", text: words });
const object = (properties, required, more) => ({ type: "object", properties, required, ...more });
const [string, number, nothing] = [{ type: "string" }, { type: "number" }, { type: "null" }];
const pet = (kind, more) => object({ kind: { const: kind }, ...more }, ["kind"]);
const markup = `<img src="${remote}/img" onerror="document.title='ran'"><a href="javascript:void 0">x</a>`;
const pixel =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
const beep = "UklGRigAAABXQVZFZm10IBAAAAABAAEAQB8AAEAfAAABAAgAZGF0YQQAAACAgICA";
const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><image href="${remote}/svg"/></svg>`;

const doubling = { d40: string };
for (let level = 0; level < 40; level++) {
  const next = { $ref: `#/$defs/d${level + 1}` };
  doubling[`d${level}`] = { allOf: [next, next] };
}

const schemas = {
  nullable: object({ note: { anyOf: [string, nothing], default: null } }),
  enums: object(
    { grade: { anyOf: [{ enum: ["a", "b"] }, nothing] }, size: { $ref: "#/$defs/size" } },
    [],
    { $defs: { size: { enum: ["S", "M"] } } },
  ),
  optionals: object({
    tags: { type: "array", items: string },
    limit: number,
    word: string,
    address: object({ street: string }, ["street"]),
  }),
  required: object({ label: string }, ["label"]),
  rows: object({
    lines: {
      type: "array",
      items: object({ sku: string, count: { type: "integer", default: 1 } }, ["sku"]),
    },
  }),
  merged: { allOf: [object({ first: string }, ["first"]), object({ second: number })] },
  branches: object({ pet: { oneOf: [pet("cat", { lives: number }), pet("dog", { tricks: string })] } }, ["pet"]),
  recursive: object({ label: string, next: { $ref: "#" } }),
  numbers: object({ ratio: number, id: { type: "integer" }, age: { ...number, minimum: 0 } }),
  formats: object({ day: { ...string, format: "date" }, labels: { additionalProperties: number } }),
  explodes: object({ word: { $ref: "#/$defs/d0" } }, [], { $defs: doubling }),
};

const counted = object({ count: { type: "integer" } }, ["count"]);
const results = {
  blocks: () => ({
    content: [
      text(`# Report\n\n**Bold** ![chart](${remote}/md) [run](javascript:alert(1)) [docs](${remote}/docs)\n\n${markup}`),
      text('{"nested":{"answer":42}}'),
      { type: "image", mimeType: "image/png", data: pixel },
      { type: "image", mimeType: "image/svg+xml", data: btoa(svg) },
      { type: "audio", mimeType: "audio/wav", data: beep },
      { type: "resource", resource: { uri: "x://files/raw.bin", blob: btoa("\0\x01hello") } },
      { type: "resource_link", uri: "x://unlisted", name: "More" },
      { type: "text", txet: "misspelt" },
    ],
  }),
  fails: () => ({ isError: true, content: [text("Out of stock")] }),
  conforms: () => ({ content: [], structuredContent: { count: 3 } }),
  deviates: () => ({ content: [], structuredContent: { count: "three" } }),
  forgets: () => ({ content: [text("3")] }),
  misdeclares: () => ({ content: [], structuredContent: { count: 3 } }),
  huge: () => ({ content: [text(`FIRST\n${`${"lorem ".repeat(16)}\n`.repeat(104_000)}LAST`)] }),
  [markup]: () => ({
    content: [text(markup), { type: "resource_link", uri: "javascript:void 0", name: markup }],
    structuredContent: { [markup]: markup },
  }),
};
const outputs = { conforms: counted, deviates: counted, forgets: counted, fails: counted };
outputs.misdeclares = object({ count: { type: "whole" } });

const described = { title: markup, description: markup };
const tools = [
  ...Object.entries(schemas).map(([name, inputSchema]) => ({ name, inputSchema })),
  ...Object.keys(results).map((name) => ({ name, inputSchema: object({}), outputSchema: outputs[name] })),
  { name: "twin", description: "The elder", inputSchema: object({}), title: null },
  { name: "twin", description: "The younger", inputSchema: object({}) },
  { name: "refuses", inputSchema: object({}) },
  { name: "interrupts", inputSchema: object({}) },
  { name: "schemaless" },
];
Object.assign(
  tools.find(({ name }) => name === markup),
  described,
  { inputSchema: object({ [markup]: { ...described, enum: [markup], default: markup } }) },
);
for (let n = 0; n < Number(process.env.MORE_TOOLS ?? 0); n++) {
  tools.push({ name: `filler_${n}`, description: `Number ${n}.`, inputSchema: schemas.numbers });
}

const fixed = {
  initialize: {
    protocolVersion: "2025-11-25",
    capabilities: { tools: {}, resources: {}, prompts: {} },
    serverInfo: { name: "shapes", version: "1" },
  },
  "tools/list": { tools },
  "resources/list": { resources: [{ uri: "javascript:void 0", name: markup, ...described }] },
  "resources/templates/list": {
    resourceTemplates: [
      { name: "topic", uriTemplate: "x://e/{topic}" },
      { name: "mail", uriTemplate: "x://m/{id}{?state,limit}" },
    ],
  },
  "prompts/list": { prompts: [{ name: markup, ...described, arguments: [{ name: markup }] }] },
  "prompts/get": { description: markup, messages: [{ role: markup, content: text(markup) }] },
};

const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const exactly = (_, value, { source }) => (typeof value === "number" ? JSON.rawJSON(source) : value);

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line, exactly);
  if (id === undefined || !method) continue;
  if (method in fixed) send({ id, result: fixed[method] });
  else if (method === "resources/read") {
    send({ id, result: { contents: [{ uri: params.uri, text: `read ${params.uri} end` }] } });
  } else if (method !== "tools/call") send({ id, error: { code: -32601, message: "No such method" } });
  else if (params.name === "refuses") {
    send({ id, error: { code: -32602, message: markup, data: { field: "sku" } } });
  } else if (params.name === "interrupts") {
    const question = { mode: "url", elicitationId: "1", message: markup, url: "javascript:void 0" };
    send({ id: "question", method: "elicitation/create", params: question });
  } else {
    const echo = () => ({
      content: [text(`got ${JSON.stringify(params.arguments)} end`)],
      structuredContent: params.arguments,
    });
    send({ id, result: (results[params.name] ?? echo)() });
  }
}
