// OpenAI's chat completions and Anthropic's messages, streaming scripted replies.
// tests/cli/model-sdks.test.mjs checks them with the providers' own SDKs.
import { text as readText } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { serve } from "../support/servers.mjs";

/**
 * Serves `api`, "openai" or "anthropic". Gives its base `url` and the live list of `requests`, each
 * `{ headers, text, body, closed, refused }`.
 *
 * `reply` is a list of steps, or `(body, index) => step`. A request that the real API would refuse
 * takes no step, and has the reason in `refused`. A step has some of:
 * - `text`, and `calls` of `{ name, arguments }`. Arguments that are a string go as they are.
 * - `usage`: `[input, output]` or null. `stop`: "length" or "refusal".
 * - `status`, with `message`, `code`, `retryAfter` or `location`.
 * - In place of the finish: `cut` ("end" or "reset"), `error` (its message) or `hang`.
 */
export async function startModel(t, api, reply, { key, cors = true } = {}) {
  const provider = { openai, anthropic }[api];
  if (!provider) throw new Error(`There is no API named ${api}.`);
  const requests = [];
  let taken = 0;
  const origin = await serve(t, async (request, response) => {
    const { headers, method } = request;
    if (cors && provider.allowsPage(headers)) allowPage(headers, response);
    if (method === "OPTIONS")
      return response.writeHead(provider.allowsPage(headers) ? 200 : 400).end();

    const text = await readText(request).catch(() => undefined);
    if (text === undefined) return;
    const seen = { headers, text, body: parse(text), closed: false };
    requests.push(seen);
    response.on("close", () => Object.assign(seen, { closed: true }));

    const refusal = refuse(provider, request, seen.body, key);
    if (refusal) {
      seen.refused = refusal.message;
      return sendError(provider, response, refusal);
    }
    const index = taken++;
    const scripted = Array.isArray(reply) ? reply[index] : await reply(seen.body, index);
    const step = scripted ?? { status: 500, message: `The script has no step ${index + 1}.` };
    if (step.status) return sendError(provider, response, step);
    await sendStream(provider, response, seen.body, step, index);
  });
  return { url: `${origin}/v1`, requests };
}

function allowPage(headers, response) {
  const asked = headers["access-control-request-headers"];
  response.setHeader("access-control-allow-origin", "*");
  if (headers["access-control-request-method"])
    response.setHeader("access-control-allow-methods", "POST");
  if (asked) response.setHeader("access-control-allow-headers", asked);
}

function refuse(provider, { method, url, headers }, body, key) {
  if (method !== "POST" || url !== provider.path) {
    return { status: 404, message: `Invalid URL (${method} ${url})`, code: null };
  }
  const stranger = provider.authenticate(headers, key);
  if (stranger) return { status: 401, ...stranger };
  const [message] = faults(provider, headers, body);
  return message && { status: 400, message };
}

/** Only the first fault is ever taken, so each check may rely on those before it. */
function* faults(provider, headers, body) {
  if (!headers["content-type"]?.startsWith("application/json"))
    yield "The content type must be application/json.";
  if (!isObject(body)) yield "The request body is not a JSON object.";
  if (!body.model || typeof body.model !== "string") yield "model: Field required";
  if (body.stream !== true) yield "stream: This server only streams.";
  if (!isObjects(body.messages) || !body.messages.length)
    yield "messages: at least one message is required";
  if ("tools" in body && !isObjects(body.tools)) yield "tools: Input should be a valid list";
  yield* provider.faults(body, headers);
}

function sendError(provider, response, step) {
  if (step.retryAfter !== undefined) response.setHeader("retry-after", step.retryAfter);
  if (step.location) return response.writeHead(step.status, { location: step.location }).end();
  // Without this a page cannot read retry-after. Only Anthropic is known to send it.
  if (provider === anthropic && response.hasHeader("access-control-allow-origin")) {
    response.setHeader("access-control-expose-headers", "*");
  }
  response.writeHead(step.status, { "content-type": "application/json" });
  response.end(JSON.stringify(provider.error(step)));
}

async function sendStream(provider, response, body, step, index) {
  const calls = (step.hang ? [] : (step.calls ?? [])).map(
    ({ name, arguments: given = {} }, place) => {
      const json = typeof given === "string" ? given : JSON.stringify(given);
      return { id: `${provider.callPrefix}_${index}_${place}`, name, json };
    },
  );
  const text = step.text ?? ((step.cut || step.error) && !calls.length ? "Let me see" : "");
  const reason = provider.reasons[step.stop ?? (calls.length ? "calls" : "done")];
  if (!reason) throw new Error(`There is no stop named ${step.stop}.`);
  const usage = step.usage === undefined ? [11, 7] : step.usage;
  const { deltas, finish } = provider.events(body, { index, text, calls, reason, usage });
  if (step.error) deltas.push(provider.streamError(step.error));
  else if (!step.cut && !step.hang) deltas.push(...finish);

  response.writeHead(200, {
    "content-type": "text/event-stream; charset=utf-8",
    "cache-control": "no-cache",
  });
  // A network splits events and characters anywhere, so the writes respect neither.
  const bytes = Buffer.from(deltas.join(""));
  const size = Math.max(97, Math.ceil(bytes.length / 100));
  for (let at = 0; at < bytes.length && !response.destroyed; at += size) {
    response.write(bytes.subarray(at, at + size));
    await sleep(1);
  }
  if (step.cut === "reset") response.destroy();
  else if (!step.hang) response.end();
}

const openai = {
  path: "/v1/chat/completions",
  callPrefix: "call",
  reasons: { done: "stop", calls: "tool_calls", length: "length", refusal: "content_filter" },
  allowsPage: () => true,

  authenticate(headers, key) {
    const given = bearer(headers);
    if (key === undefined || given === key) return undefined;
    if (!given) return { message: "You didn't provide an API key.", code: null };
    const masked =
      given.length > 12 ? given.slice(0, 8).padEnd(given.length - 4, "*") + given.slice(-4) : given;
    return { message: `Incorrect API key provided: ${masked}.` };
  },

  error({ status, message, code }) {
    const usual = {
      401: ["invalid_request_error", "invalid_api_key", "Incorrect API key provided."],
      404: [
        "invalid_request_error",
        "model_not_found",
        "The model does not exist or you do not have access to it.",
      ],
      429:
        code === "insufficient_quota"
          ? [code, code, "You exceeded your current quota."]
          : ["requests", "rate_limit_exceeded", "Rate limit reached for requests."],
    };
    const other =
      status < 500
        ? ["invalid_request_error", null, "The request is not valid."]
        : ["server_error", null, "The server had an error while processing your request."];
    const [type, usualCode, usualMessage] = usual[status] ?? other;
    return {
      error: {
        message: message ?? usualMessage,
        type,
        param: null,
        code: code === undefined ? usualCode : code,
      },
    };
  },

  streamError: (message) => sse(openai.error({ status: 500, message })),

  *faults({ tools, messages }) {
    if (tools?.length === 0) yield "Invalid 'tools': empty array.";
    if (tools?.length > 128)
      yield "Invalid 'tools': array too long. Expected an array with maximum length 128.";
    for (const [at, tool] of (tools ?? []).entries()) {
      if (tool.type !== "function" || !isObject(tool.function))
        yield `Missing required parameter: 'tools[${at}].function'.`;
      const { name, parameters = { type: "object" } } = tool.function;
      if (!isName(name, 64))
        yield `Invalid 'tools[${at}].function.name': expected to match '^[a-zA-Z0-9_-]{1,64}$'.`;
      if (
        parameters?.type !== "object" ||
        [...combinators, "enum", "not"].some((it) => it in parameters)
      ) {
        yield `Invalid schema for function '${name}': schema must have type 'object' and not have 'oneOf'/'anyOf'/'allOf'/'enum'/'not' at the top level.`;
      }
    }
    if (repeats((tools ?? []).map((it) => it.function.name)))
      yield "Invalid 'tools': names must be unique.";

    let open = new Set();
    const unanswered = () =>
      `An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id': ${[...open].join(", ")}`;
    for (const [
      at,
      { role, content, tool_calls: calls, tool_call_id: answers },
    ] of messages.entries()) {
      const invalid = (field, why) => `Invalid 'messages[${at}].${field}': ${why}.`;
      if (!["system", "developer", "user", "assistant", "tool"].includes(role))
        yield invalid("role", "unknown role");
      if (typeof content !== "string" && !isObjects(content) && !(calls && content == null)) {
        yield invalid("content", "expected a string or an array of objects");
      }
      if (role === "tool") {
        if (!open.delete(answers))
          yield invalid(
            "role",
            "'tool' must be a response to a preceding message with 'tool_calls'",
          );
        continue;
      }
      if (open.size) yield unanswered();
      if (calls && !(isObjects(calls) && calls.length))
        yield invalid("tool_calls", "expected a non-empty array");
      for (const call of calls ?? []) {
        if (typeof call.id !== "string" || call.type !== "function")
          yield invalid("tool_calls", "a call needs an id and a type");
        if (!isName(call.function?.name, 64))
          yield invalid("tool_calls", "a name does not match the pattern");
        if (typeof call.function.arguments !== "string")
          yield invalid("tool_calls", "arguments must be a string");
      }
      open = new Set(calls?.map((it) => it.id));
    }
    if (open.size) yield unanswered();
  },

  events({ model, stream_options: options }, { index, text, calls, reason, usage }) {
    const counted = options?.include_usage;
    const head = {
      id: `chatcmpl-${index}`,
      object: "chat.completion.chunk",
      created: 1_790_000_000,
      model,
    };
    const chunk = (delta, finish_reason = null) =>
      sse({
        ...head,
        choices: [{ index: 0, delta, logprobs: null, finish_reason }],
        usage: counted ? null : undefined,
      });
    const deltas = [
      chunk({ role: "assistant", content: calls.length && !text ? null : "", refusal: null }),
      ...pieces(text).map((content) => chunk({ content })),
      ...calls.flatMap(({ id, name, json }, index) => [
        chunk({ tool_calls: [{ index, id, type: "function", function: { name, arguments: "" } }] }),
        ...pieces(json).map((piece) =>
          chunk({ tool_calls: [{ index, function: { arguments: piece } }] }),
        ),
      ]),
    ];
    const finish = [chunk({}, reason)];
    if (counted && usage) {
      const [input, output] = usage;
      const counts = {
        prompt_tokens: input,
        completion_tokens: output,
        total_tokens: input + output,
      };
      finish.push(sse({ ...head, choices: [], usage: counts }));
    }
    return { deltas, finish: [...finish, "data: [DONE]\n\n"] };
  },
};

const browserHeader = "anthropic-dangerous-direct-browser-access";

const anthropic = {
  path: "/v1/messages",
  callPrefix: "toolu",
  reasons: { done: "end_turn", calls: "tool_use", length: "max_tokens", refusal: "refusal" },
  allowsPage: (headers) =>
    headers[browserHeader] === "true" ||
    headers["access-control-request-headers"]?.includes(browserHeader),

  authenticate(headers, key) {
    if (headers.origin && !anthropic.allowsPage(headers)) {
      return { message: `CORS requests must set '${browserHeader}' header` };
    }
    // The documents show x-api-key, and the SDK sends the same key as a bearer token.
    const given = headers["x-api-key"] ?? bearer(headers);
    if (key === undefined || given === key) return undefined;
    return { message: given ? "invalid x-api-key" : "x-api-key header is required" };
  },

  error({ status, message, code }) {
    const usual = {
      401: ["authentication_error", "invalid x-api-key"],
      402: ["billing_error", "There is a problem with your billing."],
      403: ["permission_error", "Your API key may not use this resource."],
      404: ["not_found_error", "The model was not found."],
      413: ["request_too_large", "The request is too large."],
      429: ["rate_limit_error", "This request would exceed your rate limit."],
      529: ["overloaded_error", "Overloaded"],
    };
    const other =
      status < 500
        ? ["invalid_request_error", "The request is not valid."]
        : ["api_error", "Internal server error"];
    const [type, usualMessage] = usual[status] ?? other;
    const details = code ? { error_code: code } : undefined;
    return {
      type: "error",
      error: { type, message: message ?? usualMessage, details },
      request_id: "req_0",
    };
  },

  streamError: (message) => named("error", { error: { type: "overloaded_error", message } }),

  *faults(body, headers) {
    const version = headers["anthropic-version"];
    if (!version) yield "anthropic-version: header is required";
    if (!["2023-06-01", "2026-10-21"].includes(version))
      yield `anthropic-version: "${version}" is not a valid version`;
    if (!Number.isInteger(body.max_tokens)) yield "max_tokens: Field required";
    const removed = version === "2026-10-21" ? ["temperature", "top_p", "top_k"] : [];
    for (const name of [...removed, "stream_options", "max_completion_tokens"]) {
      if (name in body) yield `${name}: Extra inputs are not permitted`;
    }
    const { tools = [], messages } = body;
    for (const [at, { name, input_schema: schema }] of tools.entries()) {
      if (!isName(name, 128))
        yield `tools.${at}.custom.name: String should match pattern '^[a-zA-Z0-9_-]{1,128}$'`;
      if (schema?.type !== "object")
        yield `tools.${at}.custom.input_schema.type: Input should be 'object'`;
      if (combinators.some((it) => it in schema)) {
        yield `tools.${at}.custom.input_schema: input_schema does not support oneOf, allOf, or anyOf at the top level`;
      }
    }
    if (repeats(tools.map((it) => it.name))) yield "tools: Tool names must be unique.";

    let open = new Set();
    const unanswered = (at) =>
      `messages.${at}: tool_use ids were found without tool_result blocks immediately after: ${[...open].join(", ")}`;
    for (const [at, { role, content }] of messages.entries()) {
      if (role !== "user" && role !== "assistant")
        yield `messages.${at}.role: Input should be 'user' or 'assistant'`;
      const blocks = typeof content === "string" ? [{ type: "text", text: content }] : content;
      if (!content?.length || !isObjects(blocks))
        yield `messages.${at}: all messages must have non-empty content`;
      for (const block of blocks) {
        // Results come before anything else in their message.
        if (open.size && (block.type !== "tool_result" || role !== "user"))
          yield unanswered(at - 1);
        if (block.type === "tool_result" && !open.delete(block.tool_use_id)) {
          yield `messages.${at}: unexpected tool_use_id found in tool_result blocks: ${block.tool_use_id}`;
        }
        for (const fault of blockFaults(block)) yield `messages.${at}: ${fault}`;
      }
      if (open.size) yield unanswered(at - 1);
      open = new Set(blocks.filter((it) => it.type === "tool_use").map((it) => it.id));
    }
    if (open.size) yield unanswered(messages.length - 1);
  },

  events({ model }, { index, text, calls, reason, usage }) {
    // The SDK needs the usage objects even when they hold no counts.
    const counts = (output_tokens) => (usage ? { input_tokens: usage[0], output_tokens } : {});
    const blocks = calls.map(({ id, name, json }) => [
      { type: "tool_use", id, name, input: {} },
      // A call without arguments has only the empty piece.
      ["", ...pieces(json === "{}" ? "" : json)].map((partial_json) => ({
        type: "input_json_delta",
        partial_json,
      })),
    ]);
    if (text)
      blocks.unshift([
        { type: "text", text: "" },
        pieces(text).map((text) => ({ type: "text_delta", text })),
      ]);
    const message = { id: `msg_${index}`, type: "message", role: "assistant", model, content: [] };
    const deltas = [
      named("message_start", {
        message: { ...message, stop_reason: null, stop_sequence: null, usage: counts(1) },
      }),
      named("ping"),
      ...blocks.flatMap(([content_block, parts], index) => [
        named("content_block_start", { index, content_block }),
        ...parts.map((delta) => named("content_block_delta", { index, delta })),
        named("content_block_stop", { index }),
      ]),
    ];
    const finish = [
      // A reply that breaks off leaves its last block open.
      ...(blocks.length ? [deltas.pop()] : []),
      named("message_delta", {
        delta: { stop_reason: reason, stop_sequence: null },
        usage: counts(usage?.[1]),
      }),
      named("message_stop"),
    ];
    return { deltas, finish };
  },
};

function* blockFaults({ type, text, id, name, input, content = "", is_error: failed }) {
  if (type === "text" && !(typeof text === "string" && text.trim()))
    yield "text content blocks must be non-empty";
  if (type === "tool_use") {
    if (!isName(id, Infinity) || !name)
      yield "tool_use needs a name, and an id that matches '^[a-zA-Z0-9_-]+$'";
    if (!isObject(input)) yield "tool_use.input: Input should be a valid dictionary";
  }
  if (type === "tool_result") {
    if (typeof content !== "string" && !isObjects(content))
      yield "tool_result.content: Input should be a string or a list";
    if (failed && !content.length) yield "tool_result: content cannot be empty if is_error is true";
    if (Array.isArray(content)) for (const block of content) yield* blockFaults(block);
  }
}

const combinators = ["oneOf", "anyOf", "allOf"];
const bearer = (headers) => headers.authorization?.match(/^Bearer (.+)$/i)?.[1];
const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);
const isObjects = (value) => Array.isArray(value) && value.every(isObject);
const isName = (name, longest) =>
  typeof name === "string" && /^[\w-]+$/.test(name) && name.length <= longest;
const repeats = (list) => new Set(list).size < list.length;
const pieces = (text) => text.match(/.{1,5}/gsu) ?? [];
const sse = (data) => `data: ${JSON.stringify(data)}\n\n`;
const named = (type, data) => `event: ${type}\n${sse({ type, ...data })}`;

function parse(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
