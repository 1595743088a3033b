// What `mcp-loupe record` costs a host. `scripts/bench record` runs it.
import { once } from "node:events";
import { createReadStream, mkdtempSync, rmSync } from "node:fs";
import { Agent, request } from "node:http";
import { cpus, loadavg, tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { freePorts, memory, start } from "./machine.mjs";
import { count } from "./table.mjs";

/** @typedef {() => Promise<unknown>} Call */

const { values: options } = parseArgs({
  options: { runs: { type: "string", default: "20" }, scale: { type: "string", default: "1" } },
});
const [runs, scale] = [Number(options.runs), Number(options.scale)];
if (!(runs >= 1 && scale > 0)) throw new Error("--runs and --scale take a number above 0");

const folder = mkdtempSync(join(tmpdir(), "loupe-bench-"));
process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
const answerer = [process.execPath, join(import.meta.dirname, "answerer.mjs")];
/** @param {string} name */
const record = (name) => [
  join(String(process.env.LOUPE_BIN), "mcp-loupe"),
  "record",
  "--output",
  join(folder, name),
];
/** As most hosts give their server one, there is a key to look for in each frame. */
const env = { SHOP_API_KEY: "k7Qm2xVb9Lr4Tz8Wn3Hd6Ys1" };

/** mcp-recorder has no flag for it, and would listen on every interface. */
const ON_LOOPBACK = `import uvicorn
run = uvicorn.run
uvicorn.run = lambda app, **given: run(app, **{**given, "host": "127.0.0.1"})
from mcp_recorder.cli import main
main()`;

/** @param {number} id */
const callOf = (id) =>
  `{"jsonrpc":"2.0","id":${id},"method":"tools/call","params":{"name":"get_order","arguments":{"id":${id}}}}`;
/** @param {number[]} values */
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
/** @param {number} ms */
const micros = (ms) => `${count(ms * 1000)} µs`;

/** @param {string[]} argv */
function overStdio(argv) {
  const started = start(argv, env);
  const { stdin, stdout } = started.child;
  const lines = createInterface(stdout.removeAllListeners("data"));
  let id = 0;
  const call = () => {
    stdin.write(`${callOf(++id)}\n`);
    return once(lines, "line");
  };
  const end = () => {
    stdin.end();
    return started.exited;
  };
  return { pid: started.pid, call, end };
}

/** @param {string} port @returns {Promise<Call>} */
async function overHttp(port) {
  const headers = {
    "content-type": "application/json",
    accept: "application/json, text/event-stream",
  };
  const settings = { method: "POST", headers, agent: new Agent({ keepAlive: true }) };
  let id = 0;
  const call = async () => {
    const [response] = await once(
      request(`http://127.0.0.1:${port}/mcp`, settings).end(callOf(++id)),
      "response",
    );
    const body = await text(response);
    if (!body.includes("was paid")) throw new Error(`${response.statusCode} ${body}`);
  };
  for (let tries = 0; tries < 600; tries++) {
    if (
      await call().then(
        () => true,
        () => false,
      )
    )
      break;
    await sleep(100);
  }
  return call;
}

/**
 * The median round trip of each. They take turns, so that whatever else the machine does falls on all.
 * @param {Call[]} calls
 * @param {number} each
 */
async function roundTrips(calls, each) {
  const times = calls.map(() => /** @type {number[]} */ ([]));
  // The first turn warms up.
  for (let run = 0; run <= runs; run++) {
    for (const [index, call] of calls.entries()) {
      for (let done = 0; done < each * scale; done++) {
        const began = performance.now();
        await call();
        if (run > 0) times[index].push(performance.now() - began);
      }
    }
  }
  return times.map(median);
}

/** A figure counts only if the recorder did its work meanwhile. @param {string} name */
async function messagesIn(name) {
  let found = 0;
  for await (const line of createInterface(createReadStream(join(folder, name)))) {
    if (/"kind":"(request|result)"/.test(line)) found += 1;
  }
  return found;
}

/** @param {string} work @param {string} other @param {string} ours @param {string} target @param {boolean} isMet */
const row = (work, other, ours, target, isMet) =>
  console.log(`| ${work} | ${other} | ${ours} | ${target} | ${isMet ? "yes" : "**no**"} |`);

async function stdio() {
  const sides = [
    ["sh", "-c", 'cat | "$@" | cat', "-"],
    [...record("stdio"), "--"],
  ].map((front) => overStdio([...front, ...answerer]));
  const [bare, ours] = await roundTrips(
    sides.map((it) => it.call),
    1000,
  );
  await Promise.all(sides.map((it) => it.end()));
  const isWhole = (await messagesIn("stdio")) === 2 * (runs + 1) * Math.ceil(1000 * scale);
  const figure = `${micros(ours)}, ×${(ours / bare).toFixed(2)}${isWhole ? "" : ", with gaps"}`;
  row(
    "A round trip over stdio",
    `\`cat\` both ways: ${micros(bare)}`,
    figure,
    "at most ×1.5",
    isWhole && ours <= 1.5 * bare,
  );
}

async function http() {
  const server = start([...answerer, "--http"]);
  await once(server.child.stdout, "data");
  const url = new URL(server.printed.stdout);
  const ports = await freePorts(2);
  const python = join(String(process.env.MCP_RECORDER_HOME), "bin/python");
  const flags = [
    "--target",
    url.origin,
    "--port",
    ports[0],
    "--output",
    join(folder, "theirs.json"),
  ];
  const theirs = start([python, "-c", ON_LOOPBACK, "record", ...flags]);
  const ours = start([...record("http"), "--port", ports[1], url.href], env);
  const calls = await Promise.all([url.port, ...ports].map(overHttp));
  const [direct, ...through] = await roundTrips(calls, 200);
  ours.child.kill("SIGTERM");
  await Promise.all([ours.exited, theirs.stop(), server.stop()]);
  const isWhole = (await messagesIn("http")) === 2 * ((runs + 1) * Math.ceil(200 * scale) + 1);
  const [their, our] = through.map((ms) => ms - direct);
  const figure = `${micros(our)}, ${count(their / our)} times less${isWhole ? "" : ", with gaps"}`;
  row(
    `Delay added over HTTP, to ${micros(direct)}`,
    `mcp-recorder: ${micros(their)}`,
    figure,
    "10 times less",
    isWhole && 10 * our <= their,
  );
}

async function million() {
  const [frames, host] = [
    2 * Math.ceil(500_000 * scale),
    overStdio([...record("million"), "--", ...answerer]),
  ];
  for (let sent = 0; sent < frames; sent += 2) await host.call();
  const peak = memory(host.pid, "VmHWM");
  await host.end();
  const kept = await messagesIn("million");
  const work = `Peak memory through ${count(frames)} frames`;
  row(
    work,
    "",
    `${(peak / 1e6).toFixed(1)} MB; ${count(kept)} recorded`,
    "under 15 MB",
    peak < 15e6 && kept === frames,
  );
}

const load = loadavg()[0].toFixed(1);
console.log("| Work | Beside | `record` | Target | Met |\n|---|--:|--:|---|---|");
for (const part of [stdio, http, million]) await part();
console.log(
  `\nNode ${process.versions.node}; ${cpus().length} cores of ${cpus()[0].model}, load ${load} at the start.`,
);
