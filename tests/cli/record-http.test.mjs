// `record --port` before servers that this file makes, to see each byte on both sides.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { request } from "node:http";
import { createServer } from "node:https";
import { join } from "node:path";
import { describe, test } from "node:test";
import { setImmediate as turn } from "node:timers/promises";
import { brotliCompressSync, createGzip, gzipSync } from "node:zlib";
import { defer, runProcess, serve, tempDir, until } from "../support/index.mjs";
import { message, randomChunks, record, seeded, startRecorder, state } from "./record-support.mjs";

const [JSON_TYPE, EVENTS] = [
  { "content-type": "application/json" },
  { "content-type": "text/event-stream" },
];
const bytesOf = async (stream) => Buffer.concat(await stream.toArray());
const event = (members) => `data: ${message(members)}\n\n`;

/** Unlike fetch, it decodes nothing and follows nothing. */
async function send(url, { body, method = body === undefined ? "GET" : "POST", ...options } = {}) {
  const [response] = await once(
    request(url, { method, agent: false, ...options }).end(body),
    "response",
  );
  return response;
}

const recorderBefore = async (t, handler) => startRecorder(t, `${await serve(t, handler)}/mcp`);

describe("record over HTTP", { concurrency: 4 }, () => {
  test("any bytes pass unchanged, both ways", async (t) => {
    const random = seeded(1);
    let chunks, received;
    const recorder = await recorderBefore(t, async (incoming, response) => {
      received = await bytesOf(incoming);
      const coding = random(4) ? {} : { "content-encoding": "gzip" };
      response.writeHead([200, 200, 500][random(3)], {
        ...(random(2) ? EVENTS : JSON_TYPE),
        ...coding,
      });
      for (const chunk of chunks) await turn(response.write(chunk));
      response.end();
    });
    for (let round = 0; round < 40; round++) {
      chunks = randomChunks(random, 8);
      const body = random(3) ? Buffer.concat(randomChunks(random, 3)) : undefined;
      const answer = await bytesOf(await send(recorder.url, { body }));
      assert.ok(
        answer.equals(Buffer.concat(chunks)) && received.equals(body ?? Buffer.of()),
        `round ${round}`,
      );
    }
    assert.equal((await recorder.finish()).filter((it) => it.http?.status).length, 40);
  });

  test("compressed bodies, cookies and redirects pass as they are, and are recorded readably", async (t) => {
    const answer = message({ id: 1, result: { said: "packed" } });
    const bodies = { gzip: gzipSync(answer), br: brotliCompressSync(answer) };
    const cookies = ["a=Kd83hx71Qp; Path=/", "b=Wm20vz64Tn; HttpOnly"];
    const heard = [];
    const origin = await serve(t, ({ headers, url }, response) => {
      heard.push([url, headers.host, headers.cookie]);
      const coding = headers["accept-encoding"];
      if (!coding) return response.writeHead(307, { location: `${origin}/moved` }).end();
      response
        .writeHead(200, { ...JSON_TYPE, "content-encoding": coding, "set-cookie": cookies })
        .end(bodies[coding]);
    });
    const recorder = await startRecorder(t, `${origin}/mcp?api_key=Ub47nc90Xe`);
    assert.equal(recorder.stdout(), `${recorder.origin}/mcp\n`);
    const body = message({ id: 1, method: "ping" });
    for (const coding of ["gzip", "br"]) {
      const response = await send(recorder.url, { body, headers: { "accept-encoding": coding } });
      assert.deepEqual(
        [await bytesOf(response), response.headers["set-cookie"]],
        [bodies[coding], cookies],
      );
    }
    const moved = await send(recorder.url, { body, headers: { cookie: "c=Fy15js38Lo" } });
    assert.deepEqual([moved.statusCode, moved.headers.location], [307, `${origin}/moved`]);
    const due = [undefined, undefined, "c=Fy15js38Lo"].map((it) => [
      "/mcp?api_key=Ub47nc90Xe",
      new URL(origin).host,
      it,
    ]);
    assert.deepEqual(heard, due);

    const results = (await recorder.finish()).filter((it) => it.kind === "result");
    assert.deepEqual(
      results.map((it) => it.body),
      [answer, answer],
    );
    assert.doesNotMatch(readFileSync(recorder.files()[0], "utf8"), /Kd83|Wm20|Ub47|Fy15/);
  });

  test("a stream is not held back, and either side's leaving reaches the other", async (t) => {
    const streams = [];
    const recorder = await recorderBefore(t, ({ headers }, response) => {
      const coding = headers["accept-encoding"];
      response
        .writeHead(200, { ...EVENTS, ...(coding && { "content-encoding": coding }) })
        .flushHeaders();
      streams.push(response);
    });
    const plain = await send(recorder.url, { body: message({ id: 1, method: "ping" }) });
    streams[0].write('data: {"half');
    assert.equal(String((await once(plain, "data"))[0]), 'data: {"half');
    streams[0].destroy();
    await assert.rejects(bytesOf(plain), /aborted/);

    const zipped = await send(recorder.url, { headers: { "accept-encoding": "gzip" } });
    const gzip = createGzip();
    gzip.pipe(streams[1]);
    gzip.write(event({ method: "notifications/message" }));
    gzip.flush();
    await until(() => recorder.frames().some((it) => it.method === "notifications/message"));
    zipped.destroy();
    await once(streams[1], "close");

    const frames = await recorder.finish();
    assert.match(frames[0].http.failure, /broke/);
    assert.deepEqual(
      frames.flatMap((it) => it.flaws),
      ["truncated"],
    );
  });

  for (const hasSessions of [true, false]) {
    test(`colliding ids pair rightly ${hasSessions ? "in" : "without"} sessions`, async (t) => {
      const waiting = new Map();
      const recorder = await recorderBefore(t, async (incoming, response) => {
        const { params, result } = JSON.parse(await bytesOf(incoming));
        if (result) {
          waiting.get(result.name).end(event({ id: 1, result }));
          return response.writeHead(202).end();
        }
        waiting.set(params.name, response);
        response
          .writeHead(200, EVENTS)
          .write(event({ id: hasSessions ? 0 : params.name, method: "roots/list", params }));
      });
      const post = (name, members) =>
        send(recorder.url, {
          body: message(members),
          headers: hasSessions ? { "mcp-session-id": `session-of-${name}` } : {},
        });
      const calls = {};
      for (const name of ["a", "b", "c"]) {
        calls[name] = await post(name, { id: 1, method: "tools/call", params: { name } });
        await once(calls[name], "readable");
      }
      for (const name of ["b", "a", "c"]) {
        await post(name, { id: hasSessions ? 0 : name, result: { name } });
        await bytesOf(calls[name]);
      }
      const frames = await recorder.finish();
      const requests = frames.filter((it) => it.kind === "request");
      const pairs = requests.map(
        (it) => it.subject + JSON.parse(frames[it.partner].body).result.name,
      );
      assert.deepEqual(pairs, ["aa", "aa", "bb", "bb", "cc", "cc"]);
      assert.deepEqual(
        frames.flatMap((it) => it.flaws),
        [],
      );
    });
  }

  test("a host's malformed messages are flagged, and OAuth's are masked and not flagged", async (t) => {
    const recorder = await recorderBefore(t, ({ url }, response) => {
      if (url === "/mcp") return response.writeHead(400).end();
      if (url === "/authorize")
        return response.writeHead(302, { location: "/back?code=Ce62mq05Vr" }).end();
      response
        .writeHead(200, JSON_TYPE)
        .end('{"access_token":"Ja74pl19Gs","refresh_token":"Ox58bt23Dw"}');
    });
    for (const [path, body] of [
      ["/mcp", "{oops"],
      ["/mcp", '{"id":1,"method":"ping"}'],
      ["/authorize"],
      [
        "/token",
        "grant_type=authorization_code&code=Ni96fa47Zk&code_verifier=Se31uy82Mh&client_secret=Bv07rg53Ec",
      ],
    ]) {
      await bytesOf(await send(recorder.origin + path, { body }));
    }
    const flawed = (await recorder.finish()).flatMap((it) =>
      it.flaws.map((flaw) => `${it.direction} ${flaw}`),
    );
    assert.deepEqual(flawed, ["out not-json-rpc", "out missing-version"]);
    const text = readFileSync(recorder.files()[0], "utf8");
    assert.match(text, /grant_type=authorization_code&code=\[redacted\]/);
    assert.doesNotMatch(text, /Ce62|Ja74|Ox58|Ni96|Se31|Bv07/);
  });

  test("an endpoint event that names the server leads back through the recorder", async (t) => {
    let stream;
    const origin = await serve(t, ({ method }, response) => {
      if (method === "POST")
        return stream.write(event({ id: 1, result: {} }), () => response.writeHead(202).end());
      stream = response.writeHead(200, EVENTS);
      stream.write(`event: endpoint\ndata: ${origin}/messages?sessionId=Tq40ex86Ai\n\n`);
    });
    const recorder = await startRecorder(t, `${origin}/sse`);
    let text = "";
    (await send(recorder.url))
      .on("error", () => {})
      .on("data", (chunk) => {
        text += chunk;
      });
    const [, endpoint] = await until(() => text.match(/data: (.*)\n\n/));
    assert.equal(endpoint, `${recorder.origin}/messages?sessionId=Tq40ex86Ai`);
    await send(endpoint, { body: message({ id: 1, method: "ping" }) });
    await until(() => text.includes("result"));
    const frames = await recorder.finish();
    assert.equal(frames[1].body, `${origin}/messages?sessionId=[redacted]`);
    assert.equal(frames[frames[2].partner].kind, "result");
  });

  test("it refuses a foreign Host or Origin, and forwards to one server only", async (t) => {
    const heard = [];
    const other = await serve(t, (_, response) =>
      response.end(String(heard.push("the other server"))),
    );
    const recorder = await recorderBefore(t, ({ url }, response) =>
      response.end(String(heard.push(url))),
    );
    const { port } = new URL(recorder.url);
    for (const [status, options] of [
      [403, { headers: { host: `shop.test:${port}` } }],
      [403, { headers: { host: new URL(other).host } }],
      [403, { headers: { origin: other } }],
      [403, { headers: { origin: "null" } }],
      [403, { headers: { "sec-fetch-site": "cross-site" } }],
      [403, { path: `${other}/mcp` }],
      [200, { path: `//${new URL(other).host}/mcp` }],
      [200, { headers: { host: `localhost:${port}`, origin: `http://localhost:${port}` } }],
    ]) {
      assert.equal((await send(recorder.url, options)).statusCode, status, JSON.stringify(options));
    }
    assert.deepEqual(heard, [`//${new URL(other).host}/mcp`, "/mcp"]);

    const { env, files } = state(t);
    const second = await runProcess(record("--port", port, other), { env });
    assert.deepEqual([second.code, second.stdout, files()], [1, "", []]);
    assert.match(second.stderr, /cannot listen on 127.0.0.1/);
  });

  test("a certificate is checked, unless --ca-cert or --insecure is given", async (t) => {
    const [key, cert] = ["key", "cert"].map((name) => join(tempDir(t), name));
    const making =
      "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=a -addext subjectAltName=IP:127.0.0.1";
    await runProcess(["openssl", ...making.split(" "), "-keyout", key, "-out", cert]);
    const server = createServer(
      { key: readFileSync(key), cert: readFileSync(cert) },
      (_, response) => response.end("ok"),
    );
    await once(server.listen(0, "127.0.0.1"), "listening");
    defer(t, () => server.close().closeAllConnections());
    for (const [flags, status, recorded] of [
      [[], 502, /"failure":"The certificate of/],
      [["--ca-cert", cert], 200, /"body":"ok"/],
      [["--insecure"], 200, /no certificate was checked/],
    ]) {
      const recorder = await startRecorder(
        t,
        `https://127.0.0.1:${server.address().port}/mcp`,
        flags,
      );
      const response = await send(recorder.url);
      await bytesOf(response);
      assert.equal(response.statusCode, status);
      await recorder.finish();
      assert.match(readFileSync(recorder.files()[0], "utf8"), recorded);
    }
  });
});
