import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import https from "node:https";
import { join } from "node:path";
import { test } from "node:test";
import {
  defer,
  openSocket,
  runProcess,
  serve,
  startBridge,
  tempDir,
  until,
} from "../support/index.mjs";

const relay = async (t, env) => openSocket(t, await startBridge(t, [], { env }));

test("a request and its answer cross whole, and a redirect is handed back", async (t) => {
  const seen = [];
  const origin = await serve(t, async (request, response) => {
    const body = Buffer.concat(await request.toArray()).toString();
    seen.push([request.method, request.url, request.headers.origin, body]);
    response.writeHead(307, { location: "/mcp/" }).end("moved");
  });
  const headers = [["Origin", "https://probe.example"]];
  const stream = (await relay(t)).http(`${origin}/mcp?a=b`, {
    method: "POST",
    headers,
    body: "库",
  });
  assert.equal(await stream.ended(), "Complete");
  assert.deepEqual(seen, [["POST", "/mcp?a=b", "https://probe.example", "库"]]);
  assert.deepEqual(
    [stream.head.status, stream.head.private_peer, stream.text()],
    [307, true, "moved"],
  );
  assert.equal(new Map(stream.head.headers).get("location"), "/mcp/");
});

test("twenty streams stay open at once, and closing one hangs up on the server", async (t) => {
  let open = 0;
  const origin = await serve(t, (_, response) => {
    open++;
    response.on("close", () => open--).write("data: x\n\n");
  });
  const socket = await relay(t);
  const streams = Array.from({ length: 20 }, () => socket.http(origin));
  await until(() => streams.every((stream) => stream.text()));
  streams[0].close();
  await until(() => open === 19);
  socket.close();
  await until(() => open === 0);
});

test("a failure names its cause, and not the URL's secrets", async (t) => {
  const cut = await serve(t, (_, response) => response.write("half", () => response.destroy()));
  const stopped = await startBridge(t);
  await stopped.stop();
  const socket = await relay(t);
  for (const [url, options, cause, message] of [
    [stopped.origin, {}, "ConnectionRefused", /^Nothing is listening at 127\.0\.0\.1:\d+\.$/],
    [cut, {}, "Interrupted", /broke/],
    [cut, { headers: [["X-Key", "sesame\r\nX-More: 1"]] }, "Other", /header "X-Key" is not valid/],
    [cut.replace("http", "ftp"), {}, "Other", /URL is not valid/],
  ]) {
    const { Failed } = await socket.http(`${url}/?key=sesame`, options).ended();
    assert.equal(Failed.cause, cause, Failed.message);
    assert.match(Failed.message, message);
    assert.doesNotMatch(Failed.message, /sesame/);
  }
});

test("a server on this machine is not sought through a proxy", async (t) => {
  const proxy = await serve(t, (_, response) => response.end("proxy"));
  const origin = await serve(t, (_, response) => response.end("server"));
  const stream = (await relay(t, { http_proxy: proxy, no_proxy: "", NO_PROXY: "" })).http(origin);
  await stream.ended();
  assert.equal(stream.text(), "server");
});

test("https needs a trusted certificate", { skip: process.platform !== "linux" }, async (t) => {
  const dir = tempDir(t);
  const [key, cert] = [join(dir, "key.pem"), join(dir, "cert.pem")];
  const made = await runProcess([
    ..."openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test".split(
      " ",
    ),
    ..."-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE".split(" "),
    ...["-keyout", key, "-out", cert],
  ]);
  assert.equal(made.code, 0, made.stderr);
  const options = { key: readFileSync(key), cert: readFileSync(cert) };
  const server = https.createServer(options, (_, response) => response.end("safe"));
  await once(server.listen(0, "127.0.0.1"), "listening");
  defer(t, () => server.close().closeAllConnections());
  const url = `https://127.0.0.1:${server.address().port}`;

  const { Failed } = await (await relay(t)).http(url).ended();
  assert.equal(Failed.cause, "Tls");
  assert.match(Failed.message, /certificate/);
  const trusting = (await relay(t, { SSL_CERT_FILE: cert })).http(url);
  assert.deepEqual([await trusting.ended(), trusting.text()], ["Complete", "safe"]);
});
