// A server whose tools have MCP Apps, made with the official ext-apps package.
// usage: apps.mjs [--http [--cors]]. SITE is an origin that one app declares. Calls go on stderr.
import { readFileSync } from "node:fs";
import {
  RESOURCE_MIME_TYPE,
  registerAppResource,
  registerAppTool,
} from "@modelcontextprotocol/ext-apps/server";
import { McpServer } from "@modelcontextprotocol/server";
import { z } from "zod";
import { serveFactory } from "./serve-factory.mjs";

/** Runs in the app's frame. Tests reach the app as `globalThis.app`. */
async function shelfApp(App) {
  const app = new App({ name: "shelf", version: "1.0.0" });
  const show = (id, text) => document.getElementById(id).replaceChildren(text);
  const dress = ({ theme }) => document.documentElement.style.setProperty("color-scheme", theme);
  app.ontoolinput = (input) => show("part", input.arguments.part);
  app.ontoolresult = (result) => show("count", result.content[0].text);
  app.onhostcontextchanged = dress;
  app.onteardown = async () => {
    await app.callServerTool({ name: "count_stock", arguments: { part: "farewell" } });
    return {};
  };
  for (const button of document.querySelectorAll("button")) {
    button.onclick = () =>
      app.callServerTool({ name: button.value, arguments: { part: "washer" } }).then(
        (result) => show("count", result.content[0].text),
        (error) => show("count", error.message),
      );
  }
  await app.connect();
  dress(app.getHostContext());
  globalThis.app = app;
}

// The bundle ends by exporting its names, which an inline script has no way to import.
const bundle = readFileSync(
  new URL(import.meta.resolve("@modelcontextprotocol/ext-apps/app-with-deps")),
  "utf8",
);
const [, appClass] = bundle.match(/([\w$]+) as App\b[^{]*$/);
const html = `<!doctype html><html lang="en"><title>Shelf</title>
<body style="font: 14px system-ui; margin: 0; padding: 16px">
<h1 style="font-size: 18px; margin: 0">货架 Shelf: <span id="part"></span></h1>
<p id="count"></p>
<button value="count_stock">Count</button> <button value="restock">Restock</button>
<script type="module">${bundle}\n(${shelfApp})(${appClass})</script>`;

function shelves() {
  const server = new McpServer({ name: "shelves", version: "1.0.0" });
  const tool = (name, ui, annotations = { readOnlyHint: true }) => {
    const inputSchema = z.object({ part: z.string() });
    registerAppTool(server, name, { inputSchema, annotations, _meta: { ui } }, ({ part }) => {
      console.error(`called ${name} for ${part}`);
      return { content: [{ type: "text", text: `${name}: ${part.length * 100} of ${part}` }] };
    });
  };
  const app = (name, content) => {
    const uri = `ui://shelves/${name}`;
    tool(name, { resourceUri: uri });
    registerAppResource(server, name, uri, {}, () => ({
      contents: [{ uri, mimeType: RESOURCE_MIME_TYPE, text: html, ...content }],
    }));
  };
  app("show_shelf");
  app("show_online", {
    _meta: { ui: { csp: { connectDomains: [process.env.SITE ?? "a.test"] } } },
  });
  app("show_mistyped", { mimeType: "text/html" });
  tool("show_missing", { resourceUri: "ui://shelves/missing" });
  tool("count_stock", { visibility: ["app"] });
  tool("plan_orders", { visibility: ["model"] });
  tool("restock", {}, { readOnlyHint: false, destructiveHint: false });
  tool("scrap", {}, { readOnlyHint: false, destructiveHint: true });
  return server;
}

await serveFactory(shelves);
