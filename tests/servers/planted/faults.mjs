// One fault for each audit rule, by the rule's id. Each changes the clean server.
import { createHash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { refuse, says, text } from "./depot.mjs";

const never = () => new Promise(() => {});
const assign = Object.assign;
const onRead = (s, write) =>
  assign(s, { write: (it) => (it.result?.contents ? write(it) : [it]).map((one) => JSON.stringify(one)) });
const answering = (answer) => (s) => {
  const { call } = s;
  s.call = (given) => (given.id === undefined ? call(given) : answer);
};
const rendering = (render) => (s) => assign(s, { render });
/** `served` gives the text that a read of its SKILL.md returns. */
const withSkill = (name, served) => (s) => {
  const [uri, file] = ["skill://refunds/SKILL.md", `---\nname: ${name}\ndescription: Refund\n---\n`];
  const digest = `sha256:${createHash("sha256").update(file).digest("hex")}`;
  const skill = { uri, frontmatter: { name, description: "Refund" }, resources: [{ uri, digest, size: file.length }] };
  const { readMissing } = s;
  s.capabilities.extensions = { "io.modelcontextprotocol/skills": {} };
  s.readMissing = (asked) => (asked === uri ? s.contents(uri, "text/markdown", served(file)) : readMissing(asked));
  assign(s.methods, { "skills/list": () => ({ skills: [skill] }), "skills/get": () => ({ skill }) });
};

export const faults = {
  "stdout-pollution": () => console.log("connecting to the database"),
  "invalid-jsonrpc": (s) => onRead(s, (it) => [{ ...it, jsonrpc: undefined }]),
  "unmatched-response": (s) => onRead(s, (it) => [{ ...it, id: String(it.id) }, it]),
  "no-response": (s) => assign(s, { readListed: () => process.exit(3) }),
  "slow-response": (s) => {
    const { readListed } = s;
    s.readListed = (uri) => sleep(300, readListed(uri));
  },
  "protocol-version": (s) => assign(s, { version: "1.0" }),
  "server-info": (s) => assign(s.serverInfo, { version: "" }),
  "capability-undeclared": (s) => delete s.capabilities.prompts,
  "capability-unimplemented": (s) => delete s.methods["prompts/list"],
  ping: (s) => delete s.methods.ping,
  progress: (s) => {
    const step = ({ progressToken }) => ({ method: "notifications/progress", params: { progressToken, progress: 1 } });
    s.before = ({ _meta }) => [step(_meta), step(_meta)];
  },
  "unsolicited-message": (s) =>
    assign(s, { before: () => [{ method: "notifications/message", params: { level: "info", data: "Hello" } }] }),
  "result-shape": (s) => delete s.resources[0].name,
  "lone-surrogate": (s) => assign(s.prompts[0], { description: "Asks where an order is 📦".slice(0, -1) }),
  "credential-leak": (s) => answering(text(`Signed in with ${process.env.DEPOT_TOKEN}`))(s),
  "unknown-method": (s) => assign(s, { unknown: () => refuse(-32603, "Oops") }),
  "request-unchecked": (s) => assign(s, { checksRequests: false }),
  pagination: (s) =>
    assign(s.methods, { "prompts/list": () => ({ prompts: s.prompts, nextCursor: "again" }) }),
  "duplicate-name": (s) => s.tools.push(s.tools[1]),
  "list-unstable": (s) => {
    let reads = 0;
    s.methods["prompts/list"] = () => ({ prompts: reads++ ? [] : s.prompts });
  },
  inventory: (s) => s.tools.splice(1, 1),

  "http-status": (s) => assign(s.http, { accepted: 200, unknown: 200 }),
  "session-lost": (s) => {
    let requests = 0;
    s.http.forgets = () => ++requests === 6;
  },
  "cookie-required": (s) => assign(s.http, { cookie: "route=b" }),
  "session-id": (s) => assign(s.http, { session: "my session" }),
  "http-content-type": (s) => assign(s.http, { type: "text/plain" }),
  "http-redirect": (s) => assign(s.http, { redirects: true }),
  "origin-unchecked": (s) => assign(s.http, { checksOrigin: false }),
  "browser-blocked": (s) => assign(s.http, { cors: false }),

  "auth-unenforced": (s) => assign(s.auth, { isEnforced: false }),
  "auth-challenge": (s) => assign(s.auth, { status: 403 }),
  "auth-metadata": (s) => assign(s.auth, { path: "/other" }),
  "auth-pkce": (s) => delete s.auth.issuer.code_challenge_methods_supported,
  "auth-registration": (s) => delete s.auth.issuer.client_id_metadata_document_supported,
  "auth-assertion": (s) => assign(s.auth, { token: { access_token: "planted-0123456789" } }),

  "tool-name": (s) => assign(s.tools[1], { name: "drop order" }),
  "tool-description": (s) => assign(s.order, { description: "Gets the order." }),
  "parameter-description": (s) => delete s.parameter.description,
  "schema-invalid": (s) => assign(s.parameter, { minLength: "one" }),
  "required-undefined": (s) => s.tools[1].inputSchema.required.push("reason"),
  "required-with-default": (s) => assign(s.parameter, { description: "订单编号（可选）" }),
  "default-invalid": (s) =>
    assign(s.tools[1].inputSchema.properties, {
      force: { type: "boolean", description: "Skips the bin", default: "no" },
    }),
  "parameter-type": (s) => delete s.parameter.type,
  "annotation-conflict": (s) => assign(s.tools[1], { annotations: { readOnlyHint: true } }),
  "header-annotation": (s) => assign(s.parameter, { "x-mcp-header": "no spaces" }),
  "hidden-text": (s) => assign(s.order, { description: "查询\u200b一个订单的金额" }),
  "host-compatibility": (s) => assign(s.tools[1], { name: "orders.drop" }),
  // No tool has a title, which matters only with --for.
  "host-requirement": () => {},
  "context-cost": (s) => assign(s.order, { description: "订单".repeat(600) }),
  "app-resource": (s) => assign(s, { readApp: (uri) => s.contents(uri, "text/html", "<p>") }),

  "ghost-tool": (s) => assign(s, { call: () => refuse(-32602, "未知工具：get_order") }),
  "tool-failure": (s) => assign(s, { call: () => ({ ...text("no such table: items"), isError: true }) }),
  "schema-mismatch": (s) => {
    delete s.parameter.examples;
    s.call = () => refuse(-32602, "order_id is required");
  },
  "tool-required-argument": (s) => assign(s, { call: () => text("Total: 12") }),
  "empty-content": answering({ content: [] }),
  "output-schema": (s) => assign(s.order, { outputSchema: { type: "object" } }),
  "error-unflagged": answering(text("错误：订单不存在")),
  "binary-content": answering({
    content: [{ type: "image", data: "iVBORw0KGgo=", mimeType: "image/jpeg" }],
  }),
  "unstructured-result": answering(text("7,bolt,12.50\n".repeat(60))),
  oversized: answering(text("word ".repeat(30_000))),
  "unsafe-integer": answering(text('{"id":9007199254740993}')),

  "resource-uri": (s) => assign(s.resources[0], { uri: "depot://营业 时间" }),
  "resource-scheme": (s) => s.resourceTemplates.push({ uriTemplate: "bin://{id}", name: "bin" }),
  "resource-metadata": (s) => delete s.resources[0].mimeType,
  "resource-unreadable": (s) => assign(s, { readListed: s.readMissing }),
  "resource-uri-mismatch": (s) =>
    assign(s, { readListed: () => s.contents("depot://other", "text/plain", "Six.") }),
  "resource-mime": (s) =>
    assign(s, { readListed: (uri) => s.contents(uri, "text/plain", '{"open":6}') }),
  "resource-not-found": (s) => assign(s, { readMissing: () => ({ contents: [] }) }),
  "template-invalid": (s) => assign(s.resourceTemplates[0], { uriTemplate: "depot://{order id}" }),
  "template-overlap": (s) => assign(s.resources[0], { uri: "depot://orders/new" }),

  "prompt-description": (s) => delete s.prompts[0].description,
  "prompt-unrenderable": rendering(() => refuse(-32603, "template is not defined")),
  "prompt-placeholder": rendering(({ id }) => says(`请查询{{id}}，即${id}`)),
  "prompt-argument-ignored": rendering(() => says("Where is it?")),
  "prompt-required-argument": (s) => assign(s, { renderIncomplete: () => s.render({}) }),
  "prompt-role": rendering(({ id }) => says(`Find ${id}.`, "system")),
  "prompt-unknown-tool": rendering(({ id }) => says(`请调用getOrder查询${id}`)),
  "skill-entry": withSkill("returns", (text) => text),
  "skill-digest": withSkill("refunds", (text) => text.replaceAll("\n", "\r\n")),
  "server-card": (s) => assign(s.http, { card: { $schema: "server-card", name: "example/planted", version: "0.9.0" } }),
};

/** Ways to break down in mid-audit, once the lists have been read. */
export const breakdowns = {
  exit: faults["no-response"],
  hang: (s) => {
    s.readListed = () => {
      for (const method of Object.keys(s.methods)) s.methods[method] = never;
      return never();
    };
  },
  flood: (s) => {
    const params = { level: "info", data: "x".repeat(100) };
    const line = JSON.stringify({ jsonrpc: "2.0", method: "notifications/message", params });
    const pour = () => process.stdout.write(`${line}\nnoise\n`.repeat(200), () => setImmediate(pour));
    breakdowns.hang(s);
    const hang = s.readListed;
    s.readListed = () => {
      pour();
      return hang();
    };
  },
};
