// Two replicas of an official-SDK server with sessions, behind nginx with TLS and gzip.
import { request as send } from "node:http";
import { join } from "node:path";
import { fixture, makeCertificate, node, startNginx, startServer, tempDir } from "../support/index.mjs";

/**
 * Four URLs for the same replicas: `cookie` keeps a client on one by a cookie, `hashed` by its
 * address, `spread` takes turns, and `forgetful` always picks the wrong one. `more` goes in the server block.
 */
export async function deploy(t, more = "") {
  const record = join(tempDir(t), "calls");
  const argv = [node, fixture("servers/shop.mjs"), "--kind", "sessions", "--port", "0", "--release", "1", "--record", record];
  const [a, b] = (await Promise.all([startServer(t, argv), startServer(t, argv)])).map((it) => new URL(it.url).host);
  const http = `
    upstream spread { server ${a}; server ${b}; }
    upstream hashed { ip_hash; server ${a}; server ${b}; }
    upstream first { server ${a}; server ${b}; }
    map $cookie_route $replica { replica-a ${a}; replica-b ${b}; default first; }
    map $http_mcp_session_id $other { "" ${a}; default ${b}; }
    map $upstream_addr $route { ${a} replica-a; ${b} replica-b; }`;
  const server = `
    gzip on; gzip_min_length 0; gzip_types application/json text/event-stream;
    proxy_http_version 1.1; proxy_buffering off;
    location /cookie/ { proxy_pass http://$replica; add_header Set-Cookie "route=$route; Path=/; Secure; HttpOnly" always; }
    location /hashed/ { proxy_pass http://hashed; }
    location /spread/ { proxy_pass http://spread; }
    location /forgetful/ { proxy_pass http://$other; }
    ${more}`;
  const certificate = makeCertificate(t);
  const origin = await startNginx(t, server, { http, certificate });
  const urls = ["cookie", "hashed", "spread", "forgetful"].map((name) => [name, `${origin}/${name}/mcp`]);
  return { origin, certificate, ...Object.fromEntries(urls) };
}

/** A handler that stands before an http origin. `encode` may edit the headers, and give a stream for the body. */
export const before = (origin, encode = () => {}) => (request, response) => {
  const options = { method: request.method, headers: { ...request.headers, host: new URL(origin).host } };
  const onward = send(origin + request.url, options, (reply) => {
    const { "content-length": _, ...headers } = reply.headers;
    const through = encode(headers, request);
    response.writeHead(reply.statusCode, headers).flushHeaders();
    (through ? reply.pipe(through) : reply).pipe(response);
    response.on("close", () => reply.destroy());
  });
  request.pipe(onward.on("error", () => response.destroy()));
};
