// The main job against servers made with the official SDKs.
import assert from "node:assert/strict";
import { test } from "node:test";
import {
  choose,
  connect,
  connected,
  inspectDepot,
  inspectEverything,
  openLoupe,
  openPage,
  openTab,
  seeText,
  serve,
  serveSite,
  servers,
  startEverything,
  startFirefox,
  startModern,
  startPython,
  useItem,
} from "../support/index.mjs";

test("server-everything over stdio, named on the bridge's command line", async (t) => {
  const { page } = await openLoupe(t, servers.everything);
  assert.match(await connected(page), /2025-11-25 · stdio/);
  await inspectEverything(page);
});

for (const [transport, label] of [
  ["sse", /· SSE,/],
  ["streamableHttp", /· HTTP,/],
]) {
  test(`server-everything over ${transport}, detected from its URL`, async (t) => {
    const [{ url }, { page }] = await Promise.all([startEverything(t, transport), openLoupe(t)]);
    await connect(page, url);
    assert.match(await connected(page), label);
    await inspectEverything(page);
  });
}

test("a 2026-07-28 server over stdio, typed as a command", async (t) => {
  const { page } = await openLoupe(t);
  await connect(page, servers.modern);
  assert.match(await connected(page), /depot 3\.1\.0\s+· 2026-07-28 · stdio/);
  await inspectDepot(page);
});

test("a 2026-07-28 server over HTTP without CORS, through the relay", async (t) => {
  const { page } = await openLoupe(t, [(await startModern(t)).url]);
  assert.match(await connected(page), /2026-07-28.*bridge/);
  await inspectDepot(page);
});

test("the default Python HTTP server, through the relay", async (t) => {
  const [{ url }, { page }] = await Promise.all([startPython(t), openLoupe(t)]);
  const preflight = { origin: "http://127.0.0.1", "access-control-request-method": "POST" };
  const { headers } = await fetch(url, { method: "OPTIONS", headers: preflight });
  assert.equal(headers.get("access-control-allow-origin"), null);
  await connect(page, url);
  assert.match(await connected(page), /abacus.*bridge/s);
  await useItem(page, "Tools", "multiply", { left: "6", right: "7" }, "The product is 42.");
});

test("mcp-server-fetch lists its tool and prompt, and fetches a page", async (t) => {
  const origin = await serve(t, (request, response) => {
    response.writeHead(request.url === "/tides" ? 200 : 404, { "content-type": "text/plain" });
    response.end("High water at 06:12.");
  });
  const { page } = await openLoupe(t, ["--", ...servers.fetch, "--allow-private-ips"]);
  await connected(page);
  await useItem(page, "Tools", "fetch", { url: `${origin}/tides` }, "High water at 06:12.");
  await openTab(page, "Prompts");
  await choose(page, "fetch");
  await seeText(page, "URL to fetch");
});

test("the static site, under a sub-path and a strict policy, needs no bridge", async (t) => {
  const [site, legacy, modern] = await Promise.all([
    serveSite(t),
    startEverything(t, "streamableHttp"),
    startModern(t, { cors: true }),
  ]);
  for (const [{ url }, inspect] of [
    [legacy, inspectEverything],
    [modern, inspectDepot],
  ]) {
    const page = await openPage(t, site);
    const reached = new Set();
    page.on("request", (request) => reached.add(new URL(request.url()).origin));
    page.on("websocket", (socket) => reached.add(socket.url()));
    await connect(page, url);
    assert.match(await connected(page), /direct/);
    await inspect(page);
    reached.delete(new URL(site).origin);
    assert.deepEqual([...reached], [new URL(url).origin]);
    await page.goto("about:blank");
  }
});

test("in Firefox, through the bridge and from the static site", async (t) => {
  const engine = await startFirefox(t);
  const { page } = await openLoupe(t, servers.everything, { engine });
  await connected(page);
  await inspectEverything(page);

  const [site, { url }] = await Promise.all([serveSite(t), startModern(t, { cors: true })]);
  const hosted = await openPage(t, site, { engine });
  await connect(hosted, url);
  assert.match(await connected(hosted), /direct/);
  await inspectDepot(hosted);
});
