import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer as createProxy } from "node:http";
import { createServer } from "node:https";
import { connect } from "node:net";
import { join } from "node:path";
import { compose, Transform } from "node:stream";
import { test } from "node:test";
import zlib from "node:zlib";
import { before, deploy } from "../servers/deployment.mjs";
import { defer, freePort, makeCertificate, openSocket, root, serve, startBridge, startEverything, startModern, tempDir, until } from "../support/index.mjs";
import { exits, json } from "./servers.mjs";

const LIST = ["call", "--method", "tools/list"];
/** Those on the transport: the shop has warnings of its own. */
const faults = (report) => report.checks.filter((it) => it.group === "http" && it.outcome === "failed").map((it) => it.rule);

async function listen(t, server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  defer(t, () => server.close().closeAllConnections());
  return server.address().port;
}

const serveTls = (t, certificate, handler) => listen(t, createServer(certificate.pem, handler));

test("nginx with TLS and gzip before two replicas", async (t) => {
  const { cookie, hashed, spread, forgetful, certificate } = await deploy(t);
  const trust = ["--ca-cert", certificate.cert];
  const audit = (code, url) => json(code, ["audit", "--format", "json", "--ignore", "origin-unchecked", "--call", "get_stock", ...trust, url]);

  await t.test("sticky by address, it passes", async () => {
    const report = await audit(0, hashed);
    assert.deepEqual([report.verdict, report.insecure, faults(report)], ["pass", false, []]);
    assert.ok(report.tried[0].command.includes("--ca-cert"));
  });
  await t.test("sticky by cookie, it works, and the audit warns", async () => {
    const result = await json(0, ["call", "--method", "tools/call", "--tool-name", "get_stock", ...trust, cookie]);
    assert.equal(result.content[0].text, "get_stock ran in release 1");
    const report = await audit(0, cookie);
    assert.deepEqual(faults(report), ["cookie-required"]);
    assert.match(report.findings.find((it) => it.rule === "cookie-required").message, /gets 404. Hosts that keep no cookies will fail/);
  });
  await t.test("not sticky, it fails, and the replicas are named", async () => {
    const report = await audit(6, spread);
    assert.match(report.findings.find((it) => it.rule === "session-lost").message, /several replicas/);
    const { stderr } = await exits(1, ["call", "--method", "tools/call", "--tool-name", "get_stock", ...trust, forgetful]);
    assert.match(stderr, /several replicas/);
  });
  await t.test("--insecure is said in every report, and by every command", async () => {
    for (const format of ["text", "markdown", "html", "junit"]) {
      const { stdout } = await exits(0, ["audit", "--insecure", "--ignore", "origin-unchecked", "-q", "--format", format, hashed]);
      assert.match(stdout, /No certificate was checked/, format);
    }
    const unreached = await json(4, ["audit", "--insecure", "--format", "json", `https://127.0.0.1:${await freePort()}/`]);
    assert.equal(unreached.insecure, true);
    assert.match((await exits(0, [...LIST, "-q", "--insecure", hashed])).stderr, /no certificate is checked/);
  });
});

test("a cookie that nothing depends on is no finding, and is no proof that a token is needless", async (t) => {
  const { origin } = await startModern(t);
  const pass = before(origin, (headers) => {
    headers["set-cookie"] = "visit=signed-in-once";
  });
  const url = await serve(t, (request, response) =>
    request.headers.authorization || request.headers.cookie ? pass(request, response) : response.writeHead(401).end(),
  );
  const { stdout } = await exits(0, ["audit", "--fail-on", "never", "--format", "json", "--header", "Authorization: Bearer abc-123-def", `${url}/mcp`]);
  const outcome = (rule) => JSON.parse(stdout).checks.find((it) => it.rule === rule).outcome;
  assert.deepEqual([outcome("cookie-required"), outcome("auth-unenforced")], ["passed", "passed"]);
});

test("a cookie that the server sets and repeats stays out of reports, and a routing cookie is no credential", async (t) => {
  const value = "s3Xq9LmZ41vTk7Wd";
  const rest = before((await startModern(t)).origin, (headers) => {
    headers["set-cookie"] = `visit=${value}; HttpOnly`;
  });
  const url = await serve(t, async (request, response) => {
    if (request.headers["mcp-method"] !== "prompts/get") return rest(request, response);
    const error = { code: -32603, message: `No order in ${request.headers.cookie}` };
    const { id } = JSON.parse(Buffer.concat(await request.toArray()));
    response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify({ jsonrpc: "2.0", id, error }));
  });
  const { stdout } = await exits(0, ["audit", "--fail-on", "never", "--format", "json", "--header", "Cookie: route=a", `${url}/mcp`]);
  assert.match(stdout, /No order in route=a; visit=\[redacted/);
  assert.ok(!stdout.includes(value));
  assert.deepEqual(JSON.parse(stdout).findings.filter((it) => it.rule.startsWith("auth-")), []);
});

test("compressed replies are decoded, asked for or not, also in a stream that stays open", async (t) => {
  const [{ origin }, sse] = await Promise.all([startEverything(t, "streamableHttp"), startEverything(t, "sse")]);
  const { Z_SYNC_FLUSH, BROTLI_OPERATION_FLUSH, ZSTD_e_flush } = zlib.constants;
  const encoders = {
    GZip: () => zlib.createGzip({ flush: Z_SYNC_FLUSH }),
    deflate: () => zlib.createDeflate({ flush: Z_SYNC_FLUSH }),
    br: () => zlib.createBrotliCompress({ flush: BROTLI_OPERATION_FLUSH }),
    zstd: () => zlib.createZstdCompress({ flush: ZSTD_e_flush }),
    // A member for each chunk.
    "x-gzip": () => new Transform({ transform: (chunk, _, done) => done(null, zlib.gzipSync(chunk)) }),
    "gzip, br": () => compose(encoders.GZip(), encoders.br()),
    // Some servers say this to keep a proxy from compressing.
    none: () => {},
  };
  for (const [coding, encoder] of Object.entries(encoders)) {
    const encode = (headers) => {
      headers["content-encoding"] = coding;
      return encoder();
    };
    for (const [upstream, path] of [[origin, "/mcp"], [sse.origin, "/sse"]]) {
      const url = (await serve(t, before(upstream, encode))) + path;
      const { tools } = await json(0, [...LIST, "--header", "Accept-Encoding: identity", url]);
      assert.ok(tools.some((it) => it.name === "echo"), `${coding} ${path}`);
    }
  }
  const mislabel = (headers) => {
    headers["content-encoding"] = "gzip";
  };
  const { stderr } = await exits(4, [...LIST, `${await serve(t, before(origin, mislabel))}/mcp`]);
  assert.match(stderr, /says Content-Encoding: gzip, but is not that/);
  const unlabelled = await exits(4, [...LIST, `${await serve(t, before(origin, encoders.GZip))}/mcp`]);
  assert.match(unlabelled.stderr, /is gzip, but no Content-Encoding says so/);
});

test("a certificate is checked, its fault is named, and --ca-cert accepts no other", async (t) => {
  const handler = before((await startModern(t)).origin);
  const at = async (certificate) => `https://127.0.0.1:${await serveTls(t, certificate, handler)}/mcp`;
  const refused = async (url, flags, cause) => assert.match((await exits(4, [...LIST, ...flags, url])).stderr, cause);

  const [bare, other] = [makeCertificate(t, { names: "" }), makeCertificate(t, { names: "DNS:shop.example" })];
  const url = await at(bare);
  await refused(url, [], new RegExp(`is self-signed.*${bare.fingerprint}.*--ca-cert`, "s"));
  await refused(url, ["--ca-cert", other.cert], /is self-signed/);
  await exits(0, [...LIST, "--ca-cert", bare.cert, url]);
  await exits(0, [...LIST, url], { env: { SSL_CERT_FILE: bare.cert } });
  await refused(await at(other), ["--ca-cert", other.cert], /is for another host: shop.example\./);

  const authority = makeCertificate(t, { names: "", subject: "Team CA" });
  const issued = await at(makeCertificate(t, { issuer: authority }));
  await refused(issued, [], /from an authority that this machine does not trust/);
  await exits(0, [...LIST, "--ca-cert", authority.cert, issued]);
  const expired = makeCertificate(t, { days: 0 });
  await until(() => Date.now() > expired.expires.getTime() + 1000);
  await refused(await at(expired), ["--ca-cert", expired.cert], /expired at 20/);
  await refused((await serve(t, handler)).replace("http", "https"), [], /does not answer in TLS/);

  const [file, pem] = [join(tempDir(t), "ca"), readFileSync(bare.cert, "utf8")];
  const bundle = `\ufeff${pem}# Ours\n${bare.pem.key}${authority.pem.cert}`.replaceAll("\n", "\r\n");
  for (const content of [bare.der, bundle]) {
    writeFileSync(file, content);
    await exits(0, [...LIST, "--ca-cert", file, url]);
  }
  for (const [content, cause] of [[bare.pem.key, /holds no certificate/], ["", /holds no certificate/], [pem.slice(0, 200), /cut short/]]) {
    writeFileSync(file, content);
    assert.match((await exits(1, [...LIST, "--ca-cert", file, url])).stderr, cause);
  }
});

test("a hosted page's own trust does not get it the bridge's credentials", async (t) => {
  const [certificate, heard, site] = [makeCertificate(t), [], "https://tools.example"];
  const port = await serveTls(t, certificate, (request, response) => response.end(String(heard.push(request.headers["x-key"]))));
  const url = `https://127.0.0.1:${port}/mcp`;
  const socket = await openSocket(t, await startBridge(t, ["--allow-origin", site, "--header", "X-Key: sesame", url]), site);
  const ask = (headers, trusted_fingerprint) => socket.http(url, { headers, trusted_fingerprint }).ended();
  assert.equal(await ask([["X-Key", "own"]], certificate.fingerprint), "Complete");
  assert.equal((await ask([], makeCertificate(t).fingerprint)).Failed.cause, "Tls");
  const { headers } = socket.welcome.servers[0].target.address.url;
  assert.equal((await ask(headers, certificate.fingerprint)).Failed.cause, "Tls");
  assert.deepEqual(heard, ["own"]);
});

test("a sign-in works where only the proxy can resolve names", async (t) => {
  const rest = before((await startModern(t)).origin);
  const [resource, issuer] = ["https://mcp.loupe.invalid/mcp", "https://id.loupe.invalid"];
  const documents = {
    "/.well-known/oauth-protected-resource/mcp": { resource, authorization_servers: [issuer] },
    "/.well-known/oauth-authorization-server": { issuer, token_endpoint: `${issuer}/token`, grant_types_supported: ["client_credentials"] },
    "/token": { access_token: "through-the-proxy", token_type: "Bearer" },
  };
  const certificate = makeCertificate(t, { names: "DNS:mcp.loupe.invalid,DNS:id.loupe.invalid" });
  const port = await serveTls(t, certificate, (request, response) => {
    if (request.headers.authorization === "Bearer through-the-proxy") return rest(request, response);
    if (!(request.url in documents)) return response.writeHead(401, { "www-authenticate": "Bearer" }).end();
    response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(documents[request.url]));
  });
  const asked = new Set();
  const proxy = createProxy().on("connect", (request, near) => {
    asked.add(request.url);
    const far = connect(port, "127.0.0.1", () => near.write("HTTP/1.1 200 OK\r\n\r\n"));
    near.on("error", () => far.destroy()).pipe(far).on("error", () => near.destroy()).pipe(near);
  });
  const through = (port) => {
    const address = `http://127.0.0.1:${port}`;
    return { env: { HTTPS_PROXY: address, https_proxy: address, NO_PROXY: "", no_proxy: "", LOUPE_CLIENT_SECRET: "pipeline-secret" } };
  };
  const args = [...LIST, "--ca-cert", certificate.cert, "--client-credentials", "--client-id", "ci", "--oauth-issuer", issuer, resource];
  const { tools } = await json(0, args, through(await listen(t, proxy)));
  assert.equal(tools[0].name, "count_stock");
  assert.deepEqual([...asked].sort(), ["id.loupe.invalid:443", "mcp.loupe.invalid:443"]);

  const { stderr } = await exits(4, args, through(await freePort()));
  assert.match(stderr, /through the proxy at 127.0.0.1:\d+: Connection refused/);
  const guarded = await listen(t, createProxy((_, response) => response.writeHead(407).end()));
  const env = { HTTP_PROXY: `http://127.0.0.1:${guarded}`, http_proxy: `http://127.0.0.1:${guarded}`, NO_PROXY: "", no_proxy: "" };
  assert.match((await exits(4, [...LIST, "http://mcp.loupe.invalid/mcp"], { env })).stderr, /The proxy at \S+ wants a sign-in/);
});

test("the builds for macOS and Windows link what reads the system's proxy settings", () => {
  const [, needs] = readFileSync(join(root, "Cargo.lock"), "utf8").match(/name = "hyper-util"\n(.*?)\n\n/s);
  assert.match(needs, /"system-configuration".*"windows-registry/s);
});
