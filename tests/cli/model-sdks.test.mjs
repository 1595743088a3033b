// The scripted model, judged by the providers' own SDKs, so that Loupe is not tested against a guess.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { startModel } from "../servers/model.mjs";
import { until } from "../support/basics.mjs";

const key = "sk-test-0123456789abcdef";
const question = { role: "user", content: "Where is order 42?" };
const calls = [
  { name: "get_order", arguments: { id: 42, note: '订单 "🧾"' } },
  { name: "list_orders", arguments: {} },
];

/** `ask` gives the stream helper's final message, in one shape for both. */
const apis = {
  openai: {
    Sdk: OpenAI,
    base: (url) => url,
    reasons: ["stop", "tool_calls", "length", "content_filter"],
    unfinished: /missing finish_reason/,
    tool: (name, parameters = { type: "object" }) => ({
      type: "function",
      function: { name, parameters },
    }),
    calling: (...ids) => ({
      role: "assistant",
      tool_calls: ids.map((id) => ({
        id,
        type: "function",
        function: { name: "a", arguments: "{}" },
      })),
    }),
    results: (...ids) => ids.map((id) => ({ role: "tool", tool_call_id: id, content: "paid" })),
    async ask(client, body, { onText = () => {}, ...options }) {
      const stream = client.chat.completions.stream(
        { stream_options: { include_usage: true }, ...body },
        options,
      );
      const { choices, usage } = await stream
        .on("content", (_, all) => onText(all))
        .finalChatCompletion();
      const [{ message, finish_reason: reason }] = choices;
      const made = message.tool_calls ?? [];
      return {
        text: message.content ?? "",
        calls: made.map(({ function: it }) => ({
          name: it.name,
          arguments: JSON.parse(it.arguments),
        })),
        reason,
        usage: [usage?.prompt_tokens, usage?.completion_tokens],
        ids: made.map((it) => it.id),
        message,
      };
    },
  },
  anthropic: {
    Sdk: Anthropic,
    base: (url) => new URL(url).origin,
    reasons: ["end_turn", "tool_use", "max_tokens", "refusal"],
    unfinished: /stream ended without producing a Message/,
    tool: (name, schema = { type: "object" }) => ({ name, input_schema: schema }),
    calling: (...ids) => ({
      role: "assistant",
      content: ids.map((id) => ({ type: "tool_use", id, name: "a", input: {} })),
    }),
    results: (...ids) => [
      {
        role: "user",
        content: ids.map((id) => ({ type: "tool_result", tool_use_id: id, content: "paid" })),
      },
    ],
    async ask(client, body, { onText = () => {}, ...options }) {
      const stream = client.messages.stream({ max_tokens: 100, ...body }, options);
      const {
        role,
        content,
        stop_reason: reason,
        usage,
      } = await stream.on("text", (_, all) => onText(all)).finalMessage();
      const made = content.filter((it) => it.type === "tool_use");
      return {
        text: content.map((it) => it.text ?? "").join(""),
        calls: made.map((it) => ({ name: it.name, arguments: it.input })),
        reason,
        usage: [usage.input_tokens, usage.output_tokens],
        ids: made.map((it) => it.id),
        message: { role, content },
      };
    },
  },
};

async function start(t, api, reply, { apiKey = key, cors } = {}) {
  const { Sdk, base, ask } = apis[api];
  const model = await startModel(t, api, reply, { key, cors });
  const client = new Sdk({ apiKey, authToken: null, baseURL: base(model.url), maxRetries: 0 });
  const send = (body, options = {}) =>
    ask(client, { model: "scripted", messages: [question], ...body }, options);
  return { ...model, client, ask: send };
}

const failure = (promise) =>
  promise.then(
    () => assert.fail("The request succeeded."),
    (error) => error,
  );

/** Each case is a pattern for the reason, and the arguments of `ask`. */
async function assertRefused(t, api, cases) {
  const { ask, requests } = await start(t, api, [{ text: "Fine." }]);
  for (const [reason, ...request] of cases) {
    const error = await failure(ask(...request));
    assert.ok(error instanceof apis[api].Sdk.BadRequestError, `${reason}: ${error}`);
    assert.match(error.message, reason);
    assert.match(requests.at(-1).refused, reason);
  }
  assert.equal((await ask()).text, "Fine.", "a refused request takes no step");
}

const preflight = (url, headers) =>
  fetch(url, {
    method: "OPTIONS",
    headers: {
      origin: "https://page.test",
      "access-control-request-method": "POST",
      "access-control-request-headers": headers,
    },
  });

for (const [api, { Sdk, reasons, unfinished, tool, calling, results }] of Object.entries(apis)) {
  describe(`the SDK of ${api}`, () => {
    test("reads text in pieces, with its usage", async (t) => {
      const text = "Order 42 is paid.\n订单已付款 🧾";
      const { ask, requests } = await start(t, api, [{ text }]);
      const sofar = [];
      const reply = await ask({}, { onText: (it) => sofar.push(it) });
      assert.deepEqual([reply.text, reply.reason, reply.usage], [text, reasons[0], [11, 7]]);
      assert.ok(sofar.length > 3);
      assert.deepEqual(requests[0].body.messages, [question]);
      assert.deepEqual(JSON.parse(requests[0].text), requests[0].body);
      await until(() => requests[0].closed);
    });

    test("reads parallel calls, and sends their results back", async (t) => {
      const script = (body, index) =>
        index
          ? { text: `Paid, says ${body.model}.` }
          : { text: "Looking.", calls, usage: [30, 20] };
      const { ask } = await start(t, api, script);
      const tools = calls.map((it) => tool(it.name));
      const first = await ask({ tools });
      assert.deepEqual(
        [first.text, first.calls, first.reason, first.usage],
        ["Looking.", calls, reasons[1], [30, 20]],
      );
      assert.equal(new Set(first.ids).size, 2);
      const second = await ask({
        tools,
        messages: [question, first.message, ...results(...first.ids)],
      });
      assert.equal(second.text, "Paid, says scripted.");
    });

    test("gets arguments that are a string as they are", async (t) => {
      const json = '{"id": 9007199254740993, "note": ';
      const { client } = await start(t, api, [{ calls: [{ name: "a", arguments: json }] }]);
      const resource = client.chat?.completions ?? client.messages;
      let sent = "";
      for await (const event of await resource.create({
        model: "scripted",
        messages: [question],
        max_tokens: 9,
        stream: true,
      })) {
        sent +=
          event.delta?.partial_json ??
          event.choices?.[0].delta.tool_calls?.[0].function.arguments ??
          "";
      }
      assert.equal(sent, json);
    });

    test("reads the token limit, a refusal, and a reply without usage", async (t) => {
      const { ask } = await start(t, api, [
        { text: "Ord", stop: "length" },
        { stop: "refusal" },
        { text: "Hi", usage: null },
      ]);
      assert.equal((await ask()).reason, reasons[2]);
      assert.equal((await ask()).reason, reasons[3]);
      assert.deepEqual((await ask()).usage, [undefined, undefined]);
    });

    test("raises its own class for each status", async (t) => {
      const classes = {
        400: Sdk.BadRequestError,
        401: Sdk.AuthenticationError,
        403: Sdk.PermissionDeniedError,
        404: Sdk.NotFoundError,
        429: Sdk.RateLimitError,
        500: Sdk.InternalServerError,
        529: Sdk.OverloadedError ?? Sdk.InternalServerError,
      };
      const steps = Object.keys(classes).map((it) => ({
        status: Number(it),
        message: `No ${it}.`,
        retryAfter: 3,
      }));
      const { ask } = await start(t, api, steps);
      for (const { status, message } of steps) {
        const error = await failure(ask());
        assert.ok(error instanceof classes[status], `${status}: ${error}`);
        assert.ok(error.message.includes(message), error.message);
        assert.match(error.type, /_error$|^requests$/);
        assert.equal(error.headers.get("retry-after"), "3");
      }
      await assert.rejects(ask(), { status: 500, message: /no step 8/ });
    });

    test("is refused a wrong key", async (t) => {
      const { ask } = await start(t, api, [{ text: "Hi" }], { apiKey: "sk-wrong-0123456789wxyz" });
      const error = await failure(ask());
      assert.ok(error instanceof Sdk.AuthenticationError);
      assert.match(error.message, api === "openai" ? /sk-wrong\*+wxyz/ : /invalid x-api-key/);
    });

    test("follows a redirect", async (t) => {
      const location = api === "openai" ? "/v1/chat/completions" : "/v1/messages";
      const { ask } = await start(t, api, [{ status: 307, location }, { text: "Moved." }]);
      assert.equal((await ask()).text, "Moved.");
    });

    test("takes no broken stream for a finished message", async (t) => {
      const { ask } = await start(t, api, [
        { calls, cut: "end" },
        { cut: "reset" },
        { error: "It broke." },
      ]);
      await assert.rejects(ask(), unfinished);
      assert.equal((await failure(ask())).cause.message, "terminated");
      const error = await failure(ask());
      assert.ok(error instanceof Sdk.APIError);
      assert.match(error.message, /It broke\./);
    });

    test("leaves a reply that hangs", async (t) => {
      const { ask, requests } = await start(t, api, [{ text: "Thinking it over", hang: true }]);
      const leave = new AbortController();
      let text;
      const onText = (all) => {
        text = all;
      };
      const outcome = failure(ask({}, { signal: leave.signal, onText }));
      await until(() => text === "Thinking it over");
      assert.equal(requests[0].closed, false);
      leave.abort();
      assert.ok((await outcome) instanceof Sdk.APIUserAbortError);
      await until(() => requests[0].closed);
    });

    test("is refused bad tools, and calls and results that do not pair", (t) =>
      assertRefused(t, api, [
        [/name.*match/, { tools: [tool("orders.get")] }],
        [/name.*match/, { tools: [tool("a".repeat(api === "openai" ? 65 : 129))] }],
        [/unique/, { tools: [tool("a"), tool("a")] }],
        [/'object'/, { tools: [tool("a", { type: "string" })] }],
        [/top level/, { tools: [tool("a", { type: "object", anyOf: [{}] })] }],
        [/: one\b/, { messages: [question, calling("one")] }],
        [/: one\b/, { messages: [question, calling("one"), question, ...results("one")] }],
        [/: two\b/, { messages: [question, calling("one", "two"), ...results("one"), question] }],
        [/preceding|unexpected/, { messages: [question, ...results("one")] }],
      ]));

    test("is refused a request that does not stream", async (t) => {
      const { client } = await start(t, api, [{ text: "Hi" }]);
      const resource = client.chat?.completions ?? client.messages;
      const request = resource.create({ model: "scripted", messages: [question], max_tokens: 9 });
      await assert.rejects(request, { status: 400, message: /only streams/ });
    });
  });
}

describe("only OpenAI", () => {
  test("counts tokens only when asked", async (t) => {
    const { ask } = await start(t, "openai", [{ text: "Hi" }]);
    assert.deepEqual((await ask({ stream_options: undefined })).usage, [undefined, undefined]);
  });

  test("tells a spent quota from a rate limit by its code", async (t) => {
    const { ask } = await start(t, "openai", [
      { status: 429 },
      { status: 429, code: "insufficient_quota" },
    ]);
    await assert.rejects(ask(), { status: 429, code: "rate_limit_exceeded" });
    await assert.rejects(ask(), { status: 429, code: "insufficient_quota" });
  });

  test("takes from 1 to 128 tools", (t) =>
    assertRefused(t, "openai", [
      [/empty array/, { tools: [] }],
      [/too long/, { tools: Array.from({ length: 129 }, (_, at) => apis.openai.tool(`t${at}`)) }],
    ]));

  test("lets any page ask, unless CORS is off", async (t) => {
    for (const [cors, allowed] of [
      [true, "authorization"],
      [false, null],
    ]) {
      const { url, requests } = await start(t, "openai", [], { cors });
      const { headers } = await preflight(`${url}/chat/completions`, "authorization");
      assert.equal(headers.get("access-control-allow-headers"), allowed);
      assert.equal(headers.has("access-control-allow-origin"), cors);
      assert.deepEqual(requests, []);
    }
  });
});

describe("only Anthropic", () => {
  test("needs a version, a limit, and content that is not empty", (t) => {
    const saying = (content) => ({
      messages: [question, { role: "assistant", content }, question],
    });
    return assertRefused(t, "anthropic", [
      [/anthropic-version/, {}, { headers: { "anthropic-version": null } }],
      [/max_tokens/, { max_tokens: undefined }],
      [/non-empty content/, saying("")],
      [/non-empty content/, saying([])],
      [/text content blocks/, saying([{ type: "text", text: "" }])],
      [/dictionary/, saying([{ type: "tool_use", id: "one", name: "a", input: "{}" }])],
    ]);
  });

  test("lets a page ask only with the header for browsers", async (t) => {
    const header = "anthropic-dangerous-direct-browser-access";
    const origin = "https://page.test";
    const { url, ask } = await start(t, "anthropic", [{ text: "Hi" }]);
    const allows = async (asked) =>
      (await preflight(`${url}/messages`, asked)).headers.has("access-control-allow-origin");
    assert.deepEqual(
      [await allows("x-api-key"), await allows(`${header},x-api-key`)],
      [false, true],
    );
    await assert.rejects(ask({}, { headers: { origin } }), {
      status: 401,
      message: /CORS requests must set/,
    });
    assert.equal((await ask({}, { headers: { origin, [header]: "true" } })).text, "Hi");
  });
});
