// Makes each method that the audit or a snapshot sends fail in each way. The methods are learned
// from a clean run, so a new probe is covered without a change here.
import assert from "node:assert/strict";
import { copyFileSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { revisions, startConforming } from "../servers/conforming.mjs";
import { loupe, tempDir } from "../support/index.mjs";
import { exits, json } from "./servers.mjs";

const eras = Object.keys(revisions);
const audit = ["audit", "--call-read-only", "--format", "json"];
const pin = (era) => ["--protocol-era", era];

const statuses = [401, 403, 404, 429, 500];
/** The ways to fail. Each takes the place of the server's own reply. */
const ways = {
  "error -32603"({ message: { id }, response }) {
    const error = { code: -32603, message: "The shelves fell over." };
    response.writeHead(200, { "content-type": "application/json" });
    response.end(JSON.stringify({ jsonrpc: "2.0", id, error }));
  },
  ...Object.fromEntries(
    statuses.map((status) => [
      `HTTP ${status}`,
      ({ response }) => response.writeHead(status).end(),
    ]),
  ),
  "web page": ({ response }) =>
    response.writeHead(200, { "content-type": "text/html" }).end("<!doctype html><p>Sign in"),
  reset: ({ request }) => request.socket.resetAndDestroy(),
  silence() {},
  exit: ({ stop }) => stop(),
};
/** Nobody reads the body of the answer to a notification. */
const needsRequest = (way) => way === "error -32603" || way === "web page";

/** Every method that the server has heard, with every way in which it can fail. */
function cross(era, { heard }) {
  const methods = new Map(heard.filter((it) => it.method).map((it) => [it.method, it.message]));
  assert.ok(methods.has("tools/call"), `Only these were sent: ${[...methods.keys()]}`);
  return [...methods].flatMap(([method, { id }]) =>
    Object.keys(ways)
      .filter((way) => id !== undefined || !needsRequest(way))
      .map((way) => ({ era, method, way })),
  );
}

/** Runs mcp-loupe on a server that speaks both eras, and fails one method in one of them. */
async function runFailing(args, failure, timeout = 0.3) {
  let struck = false;
  const hook = (exchange) => {
    if (exchange.era !== failure.era || exchange.method !== failure.method) return;
    [struck, exchange.reply] = [true, null];
    ways[failure.way](exchange);
  };
  using server = await startConforming({ hook });
  const isSilent = failure.way === "silence";
  const run = await loupe([...args, ...(isSilent ? ["--timeout", `${timeout}`] : []), server.url]);
  // On a busy machine an earlier request may time out, which would prove nothing.
  if (!struck && isSilent && timeout < 10) return runFailing(args, failure, timeout * 4);
  return { ...run, struck };
}

function faultOf({ struck, code, signal, stdout }) {
  if (!struck) return "the method was never sent";
  if (signal !== null || code === 101) return "it crashed";
  if (code === 0) return "the exit code is 0";
  if (/"verdict":\s*"pass"/.test(stdout)) return "the verdict is pass";
}

/** Tries them all, several at a time, and fails once with every fault that `check` gave. */
async function noFaults(t, failures, check) {
  const [queue, faults] = [failures.entries(), []];
  const work = async () => {
    for (const [index, failure] of queue) {
      const fault = await check(failure, index);
      if (fault) faults.push(`${failure.era} ${failure.method}, ${failure.way}: ${fault}`);
    }
  };
  await Promise.all(Array.from({ length: 4 }, work));
  const methods = new Set(failures.map((it) => it.method));
  t.diagnostic(`${failures.length} failures of ${[...methods].join(", ")}`);
  assert.ok(faults.length === 0, `${faults.length} went wrong:\n${faults.sort().join("\n")}`);
}

/** The handshake revisions do not say how an unknown method must be refused. */
const onlyWarns = ({ era, method, way }) =>
  era === "legacy" && method === "loupe/no-such-method" && /^(error|HTTP) /.test(way);

test("a conforming server passes without a warning, whichever eras it speaks", async () => {
  for (const spoken of [eras, ...eras.map((it) => [it])]) {
    using server = await startConforming({ eras: spoken });
    assert.equal((await json(0, [...audit, "--fail-on", "warning", server.url])).verdict, "pass");
    const called = server.heard.filter((it) => it.method === "tools/call" && it.reply.body.result);
    assert.deepEqual(new Set(called.map((it) => it.era)), new Set(spoken));
  }
});

test("a failure in either era fails an audit that is pinned to neither", async (t) => {
  const failures = eras.flatMap((era) =>
    Object.keys(ways).map((way) => ({ era, method: "prompts/list", way })),
  );
  await noFaults(t, failures, async (failure) => faultOf(await runFailing(audit, failure)));
});

for (const era of eras) {
  test(`no audit passes when a method fails in the ${era} era`, async (t) => {
    using clean = await startConforming();
    const strictly = ["--fail-on", "warning"];
    await exits(0, [...audit, ...pin(era), ...strictly, clean.url]);
    await noFaults(t, cross(era, clean), async (failure) => {
      const args = [...audit, ...pin(era), ...(onlyWarns(failure) ? strictly : [])];
      return faultOf(await runFailing(args, failure));
    });
  });

  test(`no snapshot replaces a baseline when a method fails in the ${era} era`, async (t) => {
    using clean = await startConforming();
    const dir = tempDir(t);
    const snapshot = (file) => ["snapshot", "--call-read-only", ...pin(era), "--output", file];
    const good = join(dir, "good.json");
    await exits(0, [...snapshot(good), clean.url]);
    await noFaults(t, cross(era, clean), async (failure, index) => {
      const file = join(dir, `${index}.json`);
      copyFileSync(good, file);
      // The time shows a replacement even by the same text.
      const state = () => `${statSync(file).mtimeMs} ${readFileSync(file, "utf8")}`;
      const before = state();
      const run = await runFailing(snapshot(file), failure);
      return state() === before ? faultOf(run) : `the baseline was replaced, exit code ${run.code}`;
    });
  });
}
