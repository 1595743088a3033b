// The official clients, through `record`.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { describe, test } from "node:test";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { courier, eras, expected, hosts, runHost } from "../hosts/index.mjs";
import { approveByFetch, startProtected } from "../servers/oauth.mjs";
import { serve, startServer } from "../support/index.mjs";
import { framesIn, record, startRecorder, state } from "./record-support.mjs";

/** `runs` are the eras of the hosts that were recorded. */
function assertWhole(frames, runs) {
  const count = (wanted) => frames.filter(wanted).length;
  const flawed = frames.filter((it) => it.flaws.length > 0);
  assert.deepEqual(flawed, []);
  for (const request of frames.filter((it) => it.kind === "request")) {
    const response = frames[request.partner];
    assert.deepEqual([response?.rpcId, response?.partner], [request.rpcId, request.frame]);
    assert.notEqual(response.direction, request.direction);
  }
  const legacy = runs.filter((era) => era === "legacy").length;
  const found = {
    progress: count((it) => it.method === "notifications/progress"),
    shipped: count((it) => it.subject === "ship" && it.body.includes("Shipped to Oslo")),
    failed: count((it) => it.subject === "pack" && it.failed),
    asked: count((it) => it.method === "elicitation/create" && it.direction === "out"),
    rounds: count((it) => it.body.includes('"input_required"')),
  };
  const all = runs.length;
  const due = { progress: 3 * all, shipped: all, failed: all, asked: legacy, rounds: all - legacy };
  assert.deepEqual(found, due);
}

const runsOver = (transport) =>
  Object.keys(hosts).flatMap((host) => eras[transport].map((era) => [host, era]));

describe("the official clients", { concurrency: 3 }, () => {
  for (const [host, era] of runsOver("stdio")) {
    test(`${host}, ${era}, over stdio`, async (t) => {
      const { env, files } = state(t);
      const command = record("--", ...courier("stdio"));
      assert.deepEqual(await runHost(host, era, "stdio", command, { env }), expected);
      // A client may first start the server only to find its era.
      const file = files().find((it) => framesIn(it).some(({ subject }) => subject === "ship"));
      assertWhole(framesIn(file), [era]);
      const names = JSON.parse(readFileSync(file.replace(/jsonl$/, "names"), "utf8"));
      assert.deepEqual(names, { host: `${host}-host`, server: "courier" });
    });
  }

  for (const transport of ["http", "sse"]) {
    test(`all at once through one port, over ${transport}`, async (t) => {
      const recorder = await startRecorder(t, (await startServer(t, courier(transport))).url);
      const runs = runsOver(transport);
      const seen = runs.map(([host, era]) => runHost(host, era, transport, [recorder.url]));
      for (const it of await Promise.all(seen)) assert.deepEqual(it, expected);
      assertWhole(
        await recorder.finish(),
        runs.map(([, era]) => era),
      );
      const text = readFileSync(recorder.files()[0], "utf8");
      assert.match(text, /session[-_]id(=|",")\[redacted\]/);
      assert.doesNotMatch(text, /session[-_]id(=|",")\w/);
    });
  }
});

/** The official client's sign-in by authorization code, with its user's part done by fetch. */
async function signIn(url, extras) {
  const kept = {};
  const redirectUrl = new URL("/callback", extras.back).href;
  const keep = (name) => (value) => {
    kept[name] = value;
  };
  const authProvider = {
    redirectUrl,
    clientMetadata: { redirect_uris: [redirectUrl], token_endpoint_auth_method: "none" },
    clientInformation: () => kept.client,
    saveClientInformation: keep("client"),
    tokens: () => kept.tokens,
    saveTokens: keep("tokens"),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: keep("verifier"),
    discoveryState: () => kept.discovery,
    saveDiscoveryState: keep("discovery"),
    redirectToAuthorization: (address) => approveByFetch(address),
    validateResourceURL: extras.validateResourceURL,
  };
  const transport = () => new StreamableHTTPClientTransport(new URL(url), { authProvider });
  const first = transport();
  const refusal = await new Client({ name: "host", version: "1" }).connect(first).catch((it) => it);
  if (!extras.answer()) throw refusal;
  await first.finishAuth(extras.answer());
  return transport();
}

test("a sign-in works only if the host accepts the server's resource, and no token is kept", async (t) => {
  let answer;
  const back = await serve(t, (request, response) => {
    answer = new URL(request.url, "http://back").searchParams;
    response.end();
  });
  const server = await startProtected(t);
  const recorder = await startRecorder(t, server.url);
  const user = { back, answer: () => answer };
  await assert.rejects(signIn(recorder.url, user), /resource .* does not match/i);
  await recorder.printed(/give it a token in an Authorization header/);

  const validateResourceURL = async (_, resource) => new URL(resource);
  const signedIn = await signIn(recorder.url, { ...user, validateResourceURL });
  const [token] = server.seen.secrets;
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  const given = new StreamableHTTPClientTransport(new URL(recorder.url), { requestInit });
  for (const transport of [signedIn, given]) {
    const client = new Client({ name: "host", version: "1" });
    await client.connect(transport);
    const { content } = await client.callTool({ name: "whoami", arguments: {} });
    assert.equal(content[0].text, "You are ada");
    await client.close();
  }
  const frames = await recorder.finish();
  assert.equal(frames.filter((it) => it.body.includes("You are ada")).length, 2);
  assert.ok(!readFileSync(recorder.files()[0], "utf8").includes(token));
});
