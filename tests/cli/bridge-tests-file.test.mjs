import assert from "node:assert/strict";
import * as fs from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { openSocket, program, runProcess, startBridge, tempDir, until } from "../support/index.mjs";

const hosted = "https://tools.example.com";
const [WRITTEN, STALE] = [{ Ok: null }, { Err: "Changed" }];
const LIMIT = 16 << 20;

/** A bridge in a folder of its own, and its own page's socket. */
async function start(t, args = [], cwd = tempDir(t)) {
  const bridge = await startBridge(t, args, { cwd });
  const socket = await openSocket(t, bridge);
  return { bridge, socket, cwd, tests: socket.tests, path: socket.welcome.tests_file };
}

test("only a write creates the file, and every byte is kept", async (t) => {
  const { tests, path, cwd } = await start(t);
  assert.equal(path, join(cwd, "loupe.tests.json"));
  assert.deepEqual(await tests.read(), { Ok: null });
  assert.deepEqual(fs.readdirSync(cwd), []);
  let old = null;
  for (const text of ["", "\ufeff{\r\n  // 库\r\n}", "\ufeffnot JSON\r\n\n"]) {
    assert.deepEqual(await tests.write(old, text), WRITTEN);
    assert.deepEqual(fs.readFileSync(path), Buffer.from(text));
    assert.deepEqual(await tests.read(), { Ok: text });
    old = text;
  }
});

test("a stale write leaves the editor's work alone, and works after a new read", async (t) => {
  const { tests, path, cwd } = await start(t);
  await tests.write(null, "first");
  fs.writeFileSync(path, "edits");
  const before = fs.statSync(path);
  for (const old of ["first", null, ""]) assert.deepEqual(await tests.write(old, "mine"), STALE);
  assert.equal(fs.statSync(path).ctimeMs, before.ctimeMs);
  assert.deepEqual(await tests.read(), { Ok: "edits" });
  assert.deepEqual(await tests.write("edits", "both"), WRITTEN);
  fs.rmSync(path);
  assert.deepEqual(await tests.write("both", "mine"), STALE);
  assert.deepEqual(fs.readdirSync(cwd), []);
});

test("of two pages that write at once one wins, and only pages that asked hear of it", async (t) => {
  const { bridge, tests, path } = await start(t);
  const [other, watcher, idle] = await Promise.all([1, 2, 3].map(() => openSocket(t, bridge)));
  watcher.tests.watch();
  let old = null;
  for (let round = 0; round < 10; round++) {
    const texts = [`a${round}`, `b${round}`];
    const outcomes = await Promise.all([tests, other.tests].map((it, i) => it.write(old, texts[i])));
    old = fs.readFileSync(path, "utf8");
    assert.deepEqual(outcomes, old === texts[0] ? [WRITTEN, STALE] : [STALE, WRITTEN]);
  }
  await until(() => tests.changes && other.tests.changes && watcher.tests.changes);
  assert.equal(idle.tests.changes, 0);
});

test("each way of changing the file is reported", async (t) => {
  const cwd = tempDir(t);
  const [folder, draft] = [join(cwd, "checks"), join(cwd, "draft")];
  fs.mkdirSync(folder);
  const { tests, path } = await start(t, ["--tests", "checks/a.json"], cwd);
  await tests.read();
  for (const [expected, ...steps] of [
    ["a", () => fs.writeFileSync(path, "a")],
    ["b", () => fs.writeFileSync(path, "b")],
    ["c", () => fs.writeFileSync(draft, "c"), () => fs.renameSync(draft, path)],
    [null, () => fs.rmSync(folder, { recursive: true })],
    ["d", () => fs.mkdirSync(folder), () => fs.writeFileSync(path, "d")],
  ]) {
    // A second answer comes after any news that the first read caused.
    await tests.read();
    tests.changes = 0;
    for (const step of steps) step();
    await until(() => tests.changes, `news of ${expected}`);
    assert.deepEqual(await tests.read(), { Ok: expected });
  }
});

test("a symbolic link and permissions stay, and a read-only file is refused", async (t) => {
  const [cwd, real] = [tempDir(t), join(tempDir(t), "real.json")];
  fs.symlinkSync(real, join(cwd, "link.json"));
  const { tests, path } = await start(t, ["--tests", "link.json"], cwd);
  assert.deepEqual(await tests.write(null, "a"), WRITTEN);
  fs.chmodSync(real, 0o600);
  assert.deepEqual(await tests.write("a", "b"), WRITTEN);
  assert.equal(fs.statSync(real).mode & 0o777, 0o600);
  fs.chmodSync(real, 0o400);
  assert.deepEqual(await tests.write("b", "c"), { Err: { Failed: "it is read-only" } });
  assert.equal(fs.readlinkSync(path), real);
  assert.equal(fs.readFileSync(real, "utf8"), "b");
});

test("a hosted page gets the file only with --tests", async (t) => {
  const { bridge, path, cwd } = await start(t, ["--allow-origin", hosted, "--allow-commands"]);
  fs.writeFileSync(path, "private");
  const refused = await openSocket(t, bridge, hosted);
  assert.equal(refused.welcome.tests_file, null);
  assert.match((await refused.tests.read()).Err, /--tests FILE/);
  for (const guess of ["private", "wrong", null]) {
    assert.match((await refused.tests.write(guess, "theirs")).Err.Failed, /--tests FILE/);
  }

  const named = await start(t, ["--allow-origin", hosted, "--tests", path], cwd);
  const paired = await openSocket(t, named.bridge, hosted);
  assert.equal(paired.welcome.tests_file, path);
  assert.deepEqual(await paired.tests.read(), { Ok: "private" });
  assert.deepEqual(await paired.tests.write("private", "shared"), WRITTEN);
});

test("what is not text, or too large, is refused with the cause and left alone", async (t) => {
  const { tests, path } = await start(t);
  for (const [bytes, cause] of [
    [Buffer.from("{\n// café\n}", "latin1"), /^line 2 is not UTF-8 text; save the file as UTF-8$/],
    [Buffer.from("\ufeff{}", "utf16le"), /^line 1 is not UTF-8/],
    [Buffer.from("{}", "utf16le"), /^line 1 is not UTF-8/],
    [Buffer.alloc(LIMIT + 1, " "), /too large; the limit is 16 MiB/],
  ]) {
    fs.writeFileSync(path, bytes);
    assert.match((await tests.read()).Err, cause);
    assert.deepEqual(await tests.write(null, "{}"), STALE);
    assert.ok(fs.readFileSync(path).equals(bytes));
  }
  fs.rmSync(path);
  await runProcess(["mkfifo", path]);
  assert.deepEqual(await tests.read(), { Err: "it is not a regular file" });
  assert.deepEqual(await tests.write(null, "{}"), { Err: { Failed: "it is not a regular file" } });

  fs.rmSync(path);
  const largest = "\n".repeat(LIMIT);
  assert.deepEqual(await tests.write(null, largest), WRITTEN);
  assert.match((await tests.write(largest, `${largest} `)).Err.Failed, /too large/);
  assert.ok((await tests.read()).Ok === largest);
});

test("--watch does not restart the server for the tests file", async (t) => {
  for (const args of [[], ["--tests", "link.json"]]) {
    const cwd = tempDir(t);
    fs.symlinkSync("real.json", join(cwd, "link.json"));
    const { socket, tests, path } = await start(t, ["--watch", ".", ...args], cwd);
    assert.deepEqual(await tests.write(null, "a"), WRITTEN);
    assert.deepEqual(await tests.write("stale", "b"), STALE);
    fs.writeFileSync(path, "c");
    fs.writeFileSync(join(cwd, "server.js"), "");
    await until(() => socket.changes.flat().includes("server.js"));
    assert.deepEqual([...new Set(socket.changes.flat())], ["server.js"]);
  }
});

test("a file that could never be written stops the bridge at its start", async (t) => {
  const cwd = tempDir(t);
  for (const [file, cause] of [
    [".", /--tests \.: it is a folder/],
    ["new/", /it names a folder/],
    ["missing/a.json", /there is no folder .*missing/],
  ]) {
    const argv = [program("stdio-bridge"), "--no-open", "--port", "0", "--tests", file];
    const run = await runProcess(argv, { cwd });
    assert.deepEqual([run.code, run.stdout], [1, ""]);
    assert.match(run.stderr, cause);
  }
});

test("after the server's command, --tests and words like it are the server's", async (t) => {
  for (const [ours, words, name] of [
    [[], ["--tests", "x"], "loupe.tests.json"],
    [[], ["--test", "--tests=x", "--other"], "loupe.tests.json"],
    [["--tests", "a.json"], ["--tests", "x"], "a.json"],
  ]) {
    const { socket, path, cwd } = await start(t, [...ours, "node", "server.js", ...words]);
    assert.equal(path, join(cwd, name));
    const offered = JSON.stringify(socket.welcome.servers);
    assert.ok(offered.includes(JSON.stringify(["node", "server.js", ...words])), offered);
  }
});
