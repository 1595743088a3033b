// A server that breaks no rule of either era and uses every optional member of every result, so
// that a test can break exactly one thing. It uses no SDK, which would repair or refuse the break.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";

/** The revision of each era, under the names that --protocol-era takes. */
export const revisions = { legacy: "2025-11-25", modern: "2026-07-28" };

const reserved = (name) => `io.modelcontextprotocol/${name}`;
const png =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const wav = "UklGRiYAAABXQVZFZm10IBAAAAABAAEAQB8AAEAfAAABAAgAZGF0YQIAAACAgA==";
const _meta = { "example.depot/aisle": "north" };
const icons = [
  { src: `data:image/png;base64,${png}`, mimeType: "image/png", sizes: ["1x1"], theme: "light" },
];
const annotations = { audience: ["user"], priority: 0.5, lastModified: "2025-01-02T03:04:05Z" };
const serverInfo = {
  name: "depot",
  title: "Depot",
  version: "1.0.0",
  description: "Knows what is on the shelves.",
  websiteUrl: "https://depot.invalid/",
  icons,
};
const greeting = {
  instructions: "Count the stock of a part before you reorder it.",
  capabilities: {
    tools: { listChanged: true },
    resources: { subscribe: true, listChanged: true },
    prompts: { listChanged: true },
    completions: {},
    logging: {},
    experimental: { "example.depot/forecast": { days: 7 } },
    extensions: { "example.depot/labels": { size: "small" } },
  },
};

const parts = ["bolt", "nut"];
const hours = { uri: "depot://hours", mimeType: "text/plain", text: "Open from nine to five." };
const plan = { uri: "depot://plan", mimeType: "image/png", blob: png };
const hoursEntry = {
  uri: hours.uri,
  name: "hours",
  title: "Opening hours",
  description: "When the depot is open for collections.",
  mimeType: hours.mimeType,
  size: hours.text.length,
  icons,
  annotations,
  _meta,
};
const contents = [
  hours,
  plan,
  ...["parts", "suppliers"].flatMap((folder) =>
    parts.map((it) => ({ uri: `depot://${folder}/${it}`, mimeType: "text/plain", text: it })),
  ),
];

const everyBlock = (text) =>
  [
    { type: "text", text },
    { type: "image", data: png, mimeType: "image/png" },
    { type: "audio", data: wav, mimeType: "audio/wav" },
    { type: "resource_link", ...hoursEntry },
    { type: "resource", resource: { ...hours, _meta } },
    { type: "resource", resource: { ...plan, _meta } },
  ].map((block) => ({ ...block, annotations, _meta }));

const stock = {
  count: 12,
  state: "stocked",
  bin: "A7",
  countedAt: "2025-01-02T03:04:05Z",
  due: "2025-02-03",
  keeper: "keeper@depot.invalid",
  page: "https://depot.invalid/stock",
  batch: "3f2b8c1e-5d4a-4b6f-9a7c-0e1d2c3b4a59",
  tags: ["steel"],
};
const $schema = "https://json-schema.org/draft/2020-12/schema";
const outputSchema = {
  $schema,
  type: "object",
  properties: {
    count: { type: "integer", minimum: 0, description: "How many there are." },
    state: { type: "string", enum: ["stocked", "ordered"] },
    bin: { $ref: "#/$defs/bin" },
    countedAt: { type: "string", format: "date-time" },
    due: { type: "string", format: "date" },
    keeper: { type: "string", format: "email" },
    page: { type: "string", format: "uri" },
    batch: { type: "string", format: "uuid" },
    tags: { type: "array", items: { type: "string" } },
  },
  required: ["count"],
  additionalProperties: false,
  $defs: { bin: { type: "string", pattern: "^[A-Z][0-9]$" } },
};

const tools = (isModern) => [
  {
    name: "count_stock",
    title: "Count stock",
    description: "Counts how many of one part are on the shelves.",
    inputSchema: {
      $schema,
      type: "object",
      properties: {
        part: {
          type: "string",
          description: "The name of the part to count.",
          enum: parts,
          ...(isModern && { "x-mcp-header": "Part" }),
        },
      },
      required: ["part"],
    },
    outputSchema,
    annotations: {
      title: "Count stock",
      readOnlyHint: true,
      destructiveHint: false,
      idempotentHint: true,
      openWorldHint: false,
    },
    ...(!isModern && { execution: { taskSupport: "forbidden" } }),
    icons,
    _meta,
  },
  {
    name: "get_hours",
    description: "Tells when the depot is open for collections.",
    inputSchema: { type: "object", properties: {} },
    annotations: { readOnlyHint: true },
  },
];
const resources = [
  hoursEntry,
  { uri: plan.uri, name: "plan", description: "A plan of the floor.", mimeType: plan.mimeType },
];
const templates = [
  {
    uriTemplate: "depot://parts/{part}",
    name: "part",
    title: "Part",
    description: "The data sheet of one part.",
    mimeType: "text/plain",
    icons,
    annotations,
    _meta,
  },
  {
    uriTemplate: "depot://suppliers/{part}",
    name: "supplier",
    description: "Who supplies one part.",
    mimeType: "text/plain",
  },
];
const prompts = [
  {
    name: "reorder",
    title: "Reorder",
    description: "Drafts an order for one part.",
    arguments: [{ name: "part", title: "Part", description: "What to order.", required: true }],
    icons,
    _meta,
  },
  { name: "welcome", description: "Greets a visitor to the depot." },
];
const levels = ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];

class Refusal extends Error {
  constructor(status, code, message, data) {
    super(message);
    Object.assign(this, { status, error: { code, message, data } });
  }
}

function refuse(...refusal) {
  throw new Refusal(...refusal);
}
const invalid = (message) => refuse(200, -32602, message);

/** A list in two pages of one item each. */
function page(member, [first, second], { cursor }) {
  const nextCursor = `more-${member}`;
  if (cursor === undefined) return { [member]: [first], nextCursor };
  return cursor === nextCursor ? { [member]: [second] } : invalid("No such cursor.");
}

function find({ uri }, isModern) {
  if (typeof uri !== "string") invalid("The uri is missing.");
  const found = contents.find((it) => it.uri === uri);
  return found ?? refuse(200, isModern ? -32602 : -32002, "No such resource.", { uri });
}

const inBothEras = {
  // Version 1 of the TypeScript client keeps the output schemas of the last page only.
  "tools/list": (params, isModern) => page("tools", tools(isModern).toReversed(), params),
  "resources/list": (params) => page("resources", resources, params),
  "resources/templates/list": (params) => page("resourceTemplates", templates, params),
  "prompts/list": (params) => page("prompts", prompts, params),
  "resources/read": (params, isModern) => ({ contents: [{ ...find(params, isModern), _meta }] }),
  "tools/call"({ name, arguments: given }) {
    if (name === "get_hours") return { content: [{ type: "text", text: hours.text }] };
    if (name !== "count_stock") invalid("No such tool.");
    if (!parts.includes(given?.part)) {
      return { content: [{ type: "text", text: "The part must be bolt or nut." }], isError: true };
    }
    return { content: everyBlock(JSON.stringify(stock)), structuredContent: stock, isError: false };
  },
  "prompts/get"({ name, arguments: given }) {
    const say = (content) => ({ role: "user", content });
    if (name === "welcome") return { messages: [say({ type: "text", text: "Greet a visitor." })] };
    if (name !== "reorder") invalid("No such prompt.");
    if (typeof given?.part !== "string") invalid("The argument part is missing.");
    const messages = everyBlock(`Draft an order for ${given.part}.`).map(say);
    return { description: prompts[0].description, messages };
  },
  "completion/complete"({ ref, argument }) {
    const isPrompt = ref?.type === "ref/prompt" && prompts.some((it) => it.name === ref.name);
    const isTemplate = templates.some((it) => it.uriTemplate === ref?.uri);
    if (!isPrompt && !isTemplate) invalid("No such prompt or template.");
    if (typeof argument?.value !== "string") invalid("The argument is missing.");
    const values = parts.filter((it) => argument.name === "part" && it.startsWith(argument.value));
    return { completion: { values, total: values.length, hasMore: false } };
  },
};
const handlers = {
  legacy: {
    ...inBothEras,
    initialize: () => ({
      protocolVersion: revisions.legacy,
      serverInfo,
      ...greeting,
      // No request may run as a task, so there is none to list or cancel.
      capabilities: { ...greeting.capabilities, tasks: { requests: { tools: {} } } },
    }),
    ping: () => ({}),
    "logging/setLevel": ({ level }) => (levels.includes(level) ? {} : invalid("No such level.")),
    "resources/subscribe": (params) => find(params) && {},
    "resources/unsubscribe": (params) => find(params) && {},
  },
  modern: {
    ...inBothEras,
    "server/discover": (_, __, supportedVersions) => ({ supportedVersions, ...greeting }),
  },
};

function eraOf({ headers }, message) {
  const version = message?.params?._meta?.[reserved("protocolVersion")];
  if (version || headers["mcp-protocol-version"] === revisions.modern) return "modern";
  const isLegacy = headers["mcp-session-id"] || message?.method === "initialize";
  return isLegacy || !headers["mcp-method"] ? "legacy" : "modern";
}

function checkModern(headers, { method, params }, supported) {
  const requested = params?._meta?.[reserved("protocolVersion")];
  if (typeof requested !== "string" || !params._meta[reserved("clientCapabilities")]) {
    refuse(400, -32602, "_meta lacks the version or the client's capabilities.");
  }
  const mirrors = (name, value) => {
    const encoded = headers[name]?.match(/^=\?base64\?(.*)\?=$/)?.[1];
    const sent = encoded === undefined ? headers[name] : Buffer.from(encoded, "base64").toString();
    if (sent !== value?.toString()) refuse(400, -32020, `${name} does not match the body.`);
  };
  mirrors("mcp-protocol-version", requested);
  if (requested !== revisions.modern) {
    refuse(400, -32022, "Unsupported protocol version.", { requested, supported });
  }
  mirrors("mcp-method", method);
  if (method === "resources/read") mirrors("mcp-name", params.uri);
  if (method === "tools/call" || method === "prompts/get") mirrors("mcp-name", params.name);
  if (method === "tools/call" && params.name === "count_stock") {
    mirrors("mcp-param-part", params.arguments?.part);
  }
}

function checkLegacy(headers, sessions) {
  const { "mcp-session-id": session, "mcp-protocol-version": version } = headers;
  if (!session) refuse(400, -32600, "Send initialize first.");
  if (!sessions.has(session)) refuse(404, -32600, "No such session.");
  if (version && version !== revisions.legacy) refuse(400, -32600, "Unsupported version.");
}

function acknowledge({ id, params }) {
  if (!params.notifications) invalid("The filter is missing.");
  const known = /^((tools|prompts|resources)ListChanged|resourceSubscriptions)$/;
  const granted = Object.entries(params.notifications).filter(([name]) => known.test(name));
  return {
    jsonrpc: "2.0",
    method: "notifications/subscriptions/acknowledged",
    params: {
      _meta: { [reserved("subscriptionId")]: id },
      notifications: Object.fromEntries(granted),
    },
  };
}

const isLocal = (origin) => /^http:\/\/(localhost|127\.0\.0\.1)(:\d+)?$/.test(origin);

/** Gives `{ status, headers, body, isStream }`, or throws a Refusal. */
function answer({ request, message, era }, { eras, sessions }) {
  const { headers, method: verb } = request;
  const [isModern, supported] = [era === "modern", eras.map((it) => revisions[it])];
  if (headers.origin && !isLocal(headers.origin)) refuse(403, -32600, "Foreign origin.");
  if (verb === "OPTIONS") {
    const allowed = {
      "access-control-allow-methods": "GET, POST, DELETE",
      "access-control-allow-headers": headers["access-control-request-headers"] ?? "",
    };
    return { status: 204, headers: allowed };
  }
  if (verb !== "POST") {
    const isServed = !isModern && eras.includes(era) && ["GET", "DELETE"].includes(verb);
    if (!isServed) return { status: 405, headers: { allow: "POST" } };
    checkLegacy(headers, sessions);
    if (verb === "DELETE") sessions.delete(headers["mcp-session-id"]);
    return { status: 200, isStream: verb === "GET" };
  }
  if (message === undefined) refuse(400, -32700, "The body is not JSON.");
  if (message?.jsonrpc !== "2.0" || typeof message.method !== "string") {
    refuse(400, -32600, "The body is not a request or a notification.");
  }
  const { id, method, params } = message;
  if (!eras.includes(era) && isModern) refuse(400, -32600, "Send initialize first.");
  if (!eras.includes(era) && method === "initialize") {
    const data = { requested: params?.protocolVersion, supported };
    refuse(400, -32022, "Unsupported protocol version.", data);
  }
  if (!eras.includes(era)) refuse(400, -32020, "The request's headers are missing.");
  if (!isModern && method !== "initialize") checkLegacy(headers, sessions);
  if (id === undefined) return { status: 202 };
  if (isModern) checkModern(headers, message, supported);
  if (isModern && method === "subscriptions/listen") {
    return { status: 200, body: acknowledge(message), isStream: true };
  }
  if (!Object.hasOwn(handlers[era], method))
    refuse(isModern ? 404 : 200, -32601, "No such method.");

  const result = { ...handlers[era][method](params ?? {}, isModern, supported), _meta };
  if (isModern) {
    result.resultType = "complete";
    result._meta = { ..._meta, [reserved("serverInfo")]: serverInfo };
    const isCacheable = /\/(list|read|discover)$/.test(method);
    if (isCacheable) Object.assign(result, { ttlMs: 0, cacheScope: "public" });
  }
  const reply = { status: 200, body: { jsonrpc: "2.0", id, result } };
  if (method === "initialize") {
    reply.headers = { "mcp-session-id": randomUUID() };
    sessions.add(reply.headers["mcp-session-id"]);
  }
  return reply;
}

function replyTo(exchange, state) {
  try {
    return answer(exchange, state);
  } catch (refusal) {
    if (!(refusal instanceof Refusal)) throw refusal;
    const body = { jsonrpc: "2.0", id: exchange.message?.id, error: refusal.error };
    return { status: refusal.status, body };
  }
}

function send({ request, response, reply: { status, headers, body, isStream } }) {
  if (isLocal(request.headers.origin)) {
    response.setHeader("access-control-allow-origin", request.headers.origin);
    response.setHeader("access-control-expose-headers", "mcp-session-id");
  }
  const type = isStream ? "text/event-stream" : body && "application/json";
  response.writeHead(status, { ...(type && { "content-type": type }), ...headers });
  if (!isStream) response.end(body && JSON.stringify(body));
  else response.write(body ? `data: ${JSON.stringify(body)}\n\n` : ": open\n\n");
}

/**
 * Serves Streamable HTTP from this process until `stop()`, or the end of a `using` block.
 *
 * `hook` gets `{ era, method, params, message, reply, request, response, stop }` before each reply
 * is sent. It may change `reply`, which is `{ status, headers, body, isStream }`, or set it to null
 * and see to `response` itself. `heard` has the same objects, in order.
 */
export async function startConforming({ eras = ["modern", "legacy"], hook } = {}) {
  const [state, heard] = [{ eras, sessions: new Set() }, []];
  const server = createServer(async (request, response) => {
    if (request.url !== "/mcp") return response.writeHead(404).end();
    const read = async () => JSON.parse(Buffer.concat(await request.toArray()));
    const message = await read().catch(() => undefined);
    const { method, params } = message ?? {};
    const era = eraOf(request, message);
    const exchange = { era, method, params, message, request, response, stop };
    // A copy in which no two members are the same object, so that a hook changes only one.
    exchange.reply = JSON.parse(JSON.stringify(replyTo(exchange, state)));
    heard.push(exchange);
    await hook?.(exchange);
    if (exchange.reply) send(exchange);
  });
  const stop = () => server.close().closeAllConnections();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}/mcp`;
  return { url, heard, stop, [Symbol.dispose]: stop };
}
