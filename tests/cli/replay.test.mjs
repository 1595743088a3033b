// `mcp-loupe replay`, with recordings of the official SDKs' clients and servers.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { test } from "node:test";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { courier, eras, expected, hosts, runHost } from "../hosts/index.mjs";
import {
  defer,
  fixture,
  loupe,
  node,
  program,
  startServer,
  tempDir,
  until,
} from "../support/index.mjs";

const own = program("mcp-loupe");
const oldLog = fixture("fixtures/logs/format-1.jsonl");
const newFile = (t) => join(tempDir(t), "recording.jsonl");
const startReplay = (t, file) => startServer(t, [own, "replay", file, "--port", "0"]);

async function record(t, host, era, transport) {
  const file = newFile(t);
  const argv = [own, "record", "--output", file];
  let [target, recorder] = [[...argv, "--", ...courier("stdio")]];
  if (transport !== "stdio") {
    const { url } = await startServer(t, courier(transport));
    recorder = await startServer(t, [...argv, "--port", "0", url]);
    target = [recorder.url];
  }
  assert.deepEqual(await runHost(host, era, transport, target), expected);
  await recorder?.stop();
  return file;
}

// Each recording replays over every transport, to the two clients in turn.
const names = Object.keys(hosts);
for (const [from, recordedEras] of Object.entries(eras)) {
  for (const [turn, era] of recordedEras.entries()) {
    const first = turn + Object.keys(eras).indexOf(from);
    test(`${names[first % 2]}'s recording over ${from} (${era}) replays over each transport`, async (t) => {
      const file = await record(t, names[first % 2], era, from);
      const replay = await startReplay(t, file);
      const targets = { stdio: [own, "replay", file], http: [replay.url], sse: [`${replay.origin}/sse`] };
      for (const [at, to] of Object.keys(eras).entries()) {
        if (!eras[to].includes(era)) continue;
        const host = names[(first + at) % 2];
        // Told "modern", the Python host probes, and has to fall back if the recording is not.
        const mode = host === "python" && to !== "sse" ? "modern" : era;
        assert.deepEqual(await runHost(host, mode, to, targets[to]), expected, `${host} over ${to}`);
      }
      assert.doesNotMatch(replay.stderr(), /not recorded\. The nearest/);
    });
  }
}

/** The official client in this process. It answers each question with `finish`. */
async function connect(t, target, mode, finish = "wax") {
  const capabilities = { elicitation: { form: {} }, sampling: {}, roots: {} };
  const client = new Client({ name: `host of ${finish}`, version: "1" }, { capabilities, versionNegotiation: { mode } });
  client.setRequestHandler("elicitation/create", () => ({ action: "accept", content: { finish } }));
  client.setRequestHandler("roots/list", () => ({ roots: [{ uri: "file:///shop" }] }));
  const content = { type: "text", text: "Perch" };
  client.setRequestHandler("sampling/createMessage", () => ({ role: "assistant", model: "m", content }));
  defer(t, () => client.close());
  await client.connect(
    Array.isArray(target)
      ? new StdioClientTransport({ command: target[0], args: target.slice(1), stderr: "ignore" })
      : new StreamableHTTPClientTransport(new URL(target)),
  );
  return client;
}

const workshop = (file) => [own, "record", "--output", file, "--", node, fixture("servers/workshop.mjs")];

for (const [era, mode] of [["legacy", "legacy"], ["modern", "auto"]]) {
  test(`questions and changes replay to a client that probes, and nothing is made up (${era})`, async (t) => {
    const work = async (client) => {
      let changes = 0;
      client.setNotificationHandler("notifications/tools/list_changed", () => changes++);
      const seen = [client.getNegotiatedProtocolVersion()];
      if (era === "modern") await client.listen({ toolsListChanged: true });
      for (const name of ["ask_both", "ask_roots", "make_stool", "make_stool", "buy_lathe"]) {
        seen.push(await client.callTool({ name }));
      }
      await until(() => changes > 0);
      return seen;
    };
    const file = newFile(t);
    const real = await connect(t, workshop(file), mode);
    const seen = await work(real);
    await real.close();
    const replay = await startReplay(t, file);
    for (const target of [[own, "replay", file], replay.url]) {
      const client = await connect(t, target, "auto");
      assert.deepEqual(await work(client), seen);
      assert.match((await client.callTool({ name: "make_stool" })).content[0].text, /stool 2/);
      await assert.rejects(client.callTool({ name: "make_stools" }), /nearest recorded call is tools\/call \{"name":"make_stool"\}/);
      const other = await connect(t, target, "auto", "oil");
      await assert.rejects(other.callTool({ name: "ask_both" }), /answered .* differently.*content\.finish/);
      if (era === "modern") await assert.rejects(connect(t, target, "legacy"), /2026-07-28/);
    }
    await replay.printed(/tools\/call make_stools was not recorded/);
  });
}

test("a task replays to its end, and again", async (t) => {
  const file = newFile(t);
  const call = ["call", "--method", "tools/call", "--tool-name", "split_plank"];
  const real = await loupe([...call, "--", ...workshop(file)]);
  assert.match(real.stdout + real.stderr, /The plank split/);
  assert.match(readFileSync(file, "utf8"), /tasks\/get/);
  const { url } = await startReplay(t, file);
  for (const target of [["--", own, "replay", file], [url], [url]]) {
    const replayed = await loupe([...call, ...target]);
    assert.deepEqual([replayed.code, replayed.stdout], [real.code, real.stdout]);
    assert.match(replayed.stdout + replayed.stderr, /The plank split/);
  }
});

const getOrder = '{"jsonrpc":"2.0","id":"a","method":"tools/call","params":{"name":"get_order"}}';
const order = '{"jsonrpc":"2.0","id":"a","result":{"\\u8ba2\\u5355":1.10}}';

test("an exported log of format 1 replays byte for byte, also after a bad line", async () => {
  const input = `\ufeff${getOrder}\r\n\nnonsense\n${getOrder.replace("order", "odor")}\n${getOrder}`;
  const { code, stdout, stderr } = await loupe(["replay", oldLog], { input });
  const [first, unreadable, unknown, last] = stdout.split("\n");
  assert.deepEqual([code, first, last], [0, order, order]);
  assert.equal(JSON.parse(unreadable).error.code, -32700);
  const { message } = JSON.parse(unknown).error;
  assert.match(message, /get_odor was not recorded.*get_order/);
  assert.ok(stderr.includes(message), stderr);
  assert.match(stderr, /gaps, of 10 frames/);
});

test("over HTTP, a foreign Host or Origin and an unknown session are refused", async (t) => {
  const replay = await startReplay(t, oldLog);
  assert.equal(replay.stdout(), `${replay.url}\n`);
  const post = async (headers) => {
    const sent = request(replay.url, { method: "POST", headers }).end(getOrder);
    const [response] = await once(sent, "response");
    return [response.statusCode, (await response.toArray()).join("")];
  };
  const { port } = new URL(replay.url);
  assert.equal((await post({ host: `other.test:${port}` }))[0], 403);
  assert.equal((await post({ origin: "http://other.test" }))[0], 403);
  assert.equal((await post({ "mcp-session-id": "old" }))[0], 404);
  assert.deepEqual(await post({ origin: replay.origin }), [200, order]);
  const second = await loupe(["replay", oldLog, "--port", port]);
  assert.deepEqual([second.code, second.stdout], [1, ""]);
  assert.match(second.stderr, /cannot listen on 127\.0\.0\.1/);
});

test("a file with nothing to replay is refused", async (t) => {
  const file = newFile(t);
  for (const [text, cause] of [
    ['{"loupe":"log","format":1}\n', /no answer to any request/],
    ["{}", /not a recording/],
  ]) {
    writeFileSync(file, text);
    const { code, stderr } = await loupe(["replay", file]);
    assert.equal(code, 1);
    assert.match(stderr, cause);
  }
});
