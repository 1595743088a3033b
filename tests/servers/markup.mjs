// A stdio server with markup, javascript: links and terminal escapes in every string it controls.
// usage: markup.mjs SITE. Its images and icons point to SITE.
import { createInterface } from "node:readline";

const site = process.argv[2];
const link = "javascript:alert(1)";
const planted = (place) =>
  `${place}"'><b data-planted>bold</b><img data-planted src="${site}/tag"> [link](${link}) ` +
  `![image](${site}/markdown) <${link}> ]]> \x1b[31m\x1b]0;title\x07\x9b2J\r`;

const described = (place) => ({
  name: planted(`${place} name`),
  title: planted(`${place} title`),
  description: planted(`${place} description`),
  icons: [{ src: `${site}/icon` }, { src: link }],
});
const svg = `<svg xmlns="http://www.w3.org/2000/svg" data-planted="" onload="alert(1)">
  <image href="${site}/svg"/></svg>`;
const contents = [
  { uri: link, mimeType: "text/html", text: planted("html") },
  { uri: link, mimeType: "text/markdown", text: `# Heading\n\n${planted("markdown")}` },
  { uri: planted("uri"), mimeType: planted("type"), blob: btoa("<b data-planted>") },
];
const blocks = [
  { type: "text", text: planted("answer") },
  { type: "image", mimeType: "image/svg+xml", data: btoa(svg) },
  { type: "resource_link", uri: link, ...described("link") },
  ...contents.map((resource) => ({ type: "resource", resource })),
  { type: planted("block") },
];
const field = { ...described("field"), type: "string", default: planted("default") };
const inputSchema = {
  type: "object",
  properties: { [planted("key")]: field, choice: { enum: [planted("option")] } },
};

const results = {
  initialize: {
    protocolVersion: "2025-11-25",
    serverInfo: { ...described("server"), version: planted("version"), websiteUrl: link },
    instructions: planted("instructions"),
    capabilities: { tools: {}, resources: {}, prompts: {}, logging: {}, [planted("can")]: {} },
  },
  "tools/list": { tools: [{ ...described("tool"), inputSchema }] },
  "tools/call": { content: blocks, structuredContent: { [planted("key")]: planted("value") } },
  "resources/list": { resources: [{ ...described("resource"), uri: link, mimeType: planted("") }] },
  "resources/templates/list": {
    resourceTemplates: [{ ...described("template"), uriTemplate: `${link}//{x}` }],
  },
  "resources/read": { contents },
  "prompts/list": { prompts: [{ ...described("prompt"), arguments: [described("argument")] }] },
  "prompts/get": {
    description: planted("prompt"),
    messages: blocks.map((content) => ({ role: planted("role"), content })),
  },
};

const send = (members) => console.log(JSON.stringify({ jsonrpc: "2.0", ...members }));

createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method } = JSON.parse(line);
  if (method === "notifications/initialized") {
    console.error(planted("stderr"));
    console.log(planted("stdout"));
    const params = { level: "error", logger: planted("logger"), data: planted("log") };
    send({ method: "notifications/message", params });
    send({ method: planted("method") });
  }
  if (id === undefined) return;
  const error = { code: -32601, message: planted("error"), data: planted("data") };
  send(method in results ? { id, result: results[method] } : { id, error });
});
