// A baseline knows what it was made with, and a comparison says what it could not repeat.
import assert from "node:assert/strict";
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { startConforming } from "../servers/conforming.mjs";
import { audit, planted, recorded } from "../servers/planted/support.mjs";
import { defer, program, runProcess, tempDir } from "../support/index.mjs";
import { canned, exits, failing, json, readOnly, saying } from "./servers.mjs";

async function snapshot(t, ...args) {
  const file = join(tempDir(t), "baseline.json");
  await exits(0, ["snapshot", "--output", file, ...args]);
  return file;
}
const compare = (code, file, ...args) => json(code, ["audit", "--format", "json", "--baseline", file, ...args]);

describe("a baseline", { concurrency: 3 }, () => {
  test("that lacks a list is incomplete", async (t) => {
    const file = await snapshot(t, "--", ...planted());
    writeFileSync(file, JSON.stringify({ ...JSON.parse(readFileSync(file)), tools: [], incomplete: ["tools"] }));
    assert.equal((await compare(6, file, "--", ...planted())).verdict, "incomplete");
    const { stdout } = await exits(6, ["diff", file, file]);
    assert.match(stdout, /^Incomplete: /);
    assert.doesNotMatch(stdout, /no changes/i);
  });

  test("is not written over by its own report", async (t) => {
    const file = await snapshot(t, "--", ...planted());
    const before = readFileSync(file, "utf8");
    await exits(1, ["audit", "--baseline", file, "--output", file, "--", ...planted()]);
    await exits(1, ["audit", "--output", file, "--", ...planted()]);
    assert.equal(readFileSync(file, "utf8"), before);
  });

  test("stays after a failed write under /dev/shm", { skip: !existsSync("/dev/shm") }, async (t) => {
    const dir = mkdtempSync("/dev/shm/loupe-");
    defer(t, () => rmSync(dir, { recursive: true }));
    const file = join(dir, "x.json");
    writeFileSync(file, "good");
    const limited = ["sh", "-c", 'trap "" XFSZ; ulimit -f 1; exec "$@"', "sh", program("mcp-loupe")];
    const run = await runProcess([...limited, "snapshot", "--output", file, "--", ...planted()]);
    assert.deepEqual([run.code, readFileSync(file, "utf8"), readdirSync(dir)], [1, "good", ["x.json"]]);
  });

  test("makes a call that now fails breaking, with its text", async (t) => {
    const listed = readOnly("get_order", { id: { type: "string", description: "Its number" } });
    listed.inputSchema.required = ["id"];
    const server = (answer) => ["--call-read-only", ...canned(t, { "tools/list": { tools: [listed] }, "tools/call": answer }).args];
    const file = await snapshot(t, ...server(saying("Paid")));
    const { verdict, changes } = await compare(6, file, ...server(failing("No such order")));
    assert.deepEqual([verdict, changes[0].class], ["fail", "breaking"]);
    assert.match(changes[0].message, /No such order/);
  });

  test("keeps two calls of one tool, and compares each", async (t) => {
    let lost;
    const hook = ({ method, params, reply }) => {
      if (method !== "tools/call") return;
      const content = saying(JSON.stringify(params.arguments.n === lost ? {} : { total: 1 }));
      Object.assign(reply, { status: 200, body: { jsonrpc: "2.0", id: reply.body.id, result: content } });
    };
    using server = await startConforming({ eras: ["legacy"], hook });
    const { tools } = await json(0, ["call", "--method", "tools/list", server.url]);
    const { name } = tools[0];
    const calls = [1, 2].flatMap((n) => ["--call", `${name}={"n":${n}}`]);
    const file = await snapshot(t, ...calls, server.url);
    for (lost of [1, 2]) {
      const { changes } = await compare(6, file, ...calls, server.url);
      assert.deepEqual(changes.map((it) => it.message), [`Result field \`total\` is gone. Called with {"n":${lost}}.`]);
    }
  });

  test("lends its values, never its calls, and names the flag that is missing", async (t) => {
    for (const [flags, hint] of [
      [["--call-read-only"], /--call-read-only/],
      [["--call", 'drop_order={"id":"A-1"}'], /--call 'drop_order=\{"id":"A-1"\}'/],
    ]) {
      const file = await snapshot(t, "--value", "id=A-1", ...flags, "--", ...planted());
      const server = recorded(t, []);
      const report = await compare(6, file, "--", ...server.command);
      assert.deepEqual([report.verdict, report.changes, server.called()], ["incomplete", [], []]);
      assert.match(report.incomplete.join(), hint);
      assert.match((await compare(0, file, ...flags, "--", ...planted())).compared, /1 call, .*1 template read/);
    }
  });

  test("keeps no secret value, and asks for it again", async (t) => {
    const secret = "Bearer abc-0123456789-secret";
    const file = await snapshot(t, "--value", `id=Authorization: ${secret}`, "--", ...planted());
    assert.ok(!readFileSync(file, "utf8").includes("0123456789"));
    const report = await compare(6, file, "--", ...planted());
    assert.deepEqual([report.verdict, report.changes], ["incomplete", []]);
    assert.match(report.incomplete.join(), /--value/);
  });

  test("says what was compared, puts changes above advice, and fails from the chosen class", async (t) => {
    const file = await snapshot(t, "--", ...planted());
    const wordy = planted(["context-cost"]);
    const { stdout } = await exits(0, ["audit", "--format", "html", "--baseline", file, "--", ...wordy]);
    assert.match(stdout, /Changes from.*No tool's answer was compared.*<h2>Advice/s);
    for (const [mildest, verdict] of [["review", "pass"], ["wording", "fail"]]) {
      const report = await audit(wordy, "--baseline", file, "--fail-on-change", mildest);
      assert.deepEqual([report.verdict, report.code], [verdict, verdict === "pass" ? 0 : 6]);
    }
  });
});
