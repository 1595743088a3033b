// A server with nothing wrong, as data and handlers that a fault can change.

export class RpcError extends Error {
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

export const refuse = (code, message) => {
  throw new RpcError(code, message);
};
export const text = (text) => ({ content: [{ type: "text", text }] });
export const says = (text, role = "user") => ({
  messages: [{ role, content: { type: "text", text } }],
});

const PAGE = 2;

export function depot(modern) {
  const id = () => ({ type: "string", description: "订单编号", examples: ["A-1"] });
  const tool = (name, description, annotations, more) => ({
    name,
    description,
    inputSchema: { type: "object", properties: { id: id() }, required: ["id"] },
    annotations,
    ...more,
  });
  const order = tool("get_order", "查询一个订单的金额", { readOnlyHint: true });
  const serverInfo = { name: "planted", version: "1.0.0" };
  const missing = modern ? -32602 : -32002;
  const contents = (uri, mimeType, text) => ({ contents: [{ uri, mimeType, text }] });

  const s = {
    modern,
    serverInfo,
    order,
    parameter: order.inputSchema.properties.id,
    version: modern ? "2026-07-28" : "2025-11-25",
    capabilities: { tools: {}, resources: {}, prompts: {}, completions: {} },
    tools: [
      order,
      tool("drop_order", "Deletes an order for good.", { destructiveHint: true }),
      tool("track_parcel", "Asks the carrier.", { readOnlyHint: true, openWorldHint: true }),
      tool("note_order", "Adds a remark to an order.", undefined, {
        _meta: { ui: { resourceUri: "ui://depot/note" } },
      }),
    ],
    resources: [
      { uri: "depot://hours", name: "hours", description: "营业时间", mimeType: "text/plain" },
    ],
    resourceTemplates: [
      { uriTemplate: "depot://orders/{id}", name: "order", description: "One order" },
    ],
    prompts: [
      {
        name: "chase",
        description: "Asks where an order is.",
        arguments: [{ name: "id", description: "The order's number", required: true }],
      },
    ],

    call: ({ id }) =>
      id === "A-1" ? text("Total: 12") : { ...text("订单不存在"), isError: true },
    contents,
    readListed: (uri) => contents(uri, "text/plain", "Six until noon."),
    readApp: (uri) => contents(uri, "text/html;profile=mcp-app", "<p>Note</p>"),
    readMissing: () => refuse(missing, "Resource not found"),
    render: ({ id }) => says(`Call get_order for ${id}.`),
    renderIncomplete: () => refuse(-32602, "id is required"),
    unknown: () => refuse(-32601, "Method not found"),
    page(member, cursor) {
      const start = Number(cursor ?? 0);
      if (Number.isNaN(start)) refuse(-32602, "Invalid cursor");
      const nextCursor = start + PAGE < s[member].length ? String(start + PAGE) : undefined;
      return { [member]: s[member].slice(start, start + PAGE), nextCursor };
    },
    checksRequests: true,
    /** Messages to send before the answer to a call. */
    before: () => [],
    /** The lines that stand for a response. */
    write: (message) => [JSON.stringify(message)],
    http: { accepted: 202, type: "application/json", checksOrigin: true, cors: true, session: "one" },
    /** Over HTTP, with --token. */
    auth: {
      isEnforced: true,
      status: 401,
      path: "/mcp",
      issuer: { code_challenge_methods_supported: ["S256"], client_id_metadata_document_supported: true },
    },
  };

  const list = (member) => (params) => s.page(member, params.cursor);
  const greeting = modern
    ? {
        "server/discover": () => ({
          supportedVersions: [s.version],
          capabilities: s.capabilities,
          _meta: { "io.modelcontextprotocol/serverInfo": serverInfo },
        }),
      }
    : {
        initialize: () => ({ protocolVersion: s.version, capabilities: s.capabilities, serverInfo }),
        ping: () => ({}),
        "server/discover": () => refuse(-32601, "Method not found"),
      };
  s.methods = {
    ...greeting,
    "tools/list": list("tools"),
    "resources/list": list("resources"),
    "resources/templates/list": list("resourceTemplates"),
    "prompts/list": list("prompts"),
    "tools/call": (params) => s.call(params.arguments ?? {}),
    "completion/complete": () => ({ completion: { values: ["A-1"] } }),
    "prompts/get": (params) =>
      params.arguments?.id === undefined ? s.renderIncomplete() : s.render(params.arguments),
    "resources/read": ({ uri }) => {
      if (s.resources.some((resource) => resource.uri === uri)) return s.readListed(uri);
      if (uri.startsWith("depot://orders/")) return contents(uri, "text/plain", "Two bolts.");
      return uri.startsWith("ui://") ? s.readApp(uri) : s.readMissing(uri);
    },
  };
  return s;
}
