import assert from "node:assert/strict";
import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import {
  allGone,
  descendants,
  node,
  openSocket,
  residentBytes,
  startBridge,
  tempDir,
  until,
} from "../support/index.mjs";

const MiB = 1 << 20;
const sh = (script, ...args) => ["sh", "-c", script, "sh", ...args];

async function setUp(t, options) {
  const bridge = await startBridge(t, [], options);
  return { bridge, socket: await openSocket(t, bridge) };
}

async function outcome(socket, launch) {
  const stream = socket.spawn(launch);
  return { ...(await stream.ended()), stdout: stream.text(), stderr: stream.text("stderr") };
}

test("arguments, environment and folder arrive untouched", async (t) => {
  const { socket } = await setUp(t);
  const cwd = tempDir(t);
  const args = ["my dir/s.js", "two words", "", "C:\\work\\app.jar", "$HOME;*", "库"];
  const script = "console.log(JSON.stringify([process.argv.slice(1), process.cwd(), process.env]))";
  const { stdout } = await outcome(socket, {
    argv: [node, "-e", script, ...args],
    env: [["A", "b=c"]],
    cwd,
  });
  const [seenArgs, seenCwd, { A, PATH, HOME }] = JSON.parse(stdout);
  assert.deepEqual([seenArgs, seenCwd], [args, cwd]);
  assert.deepEqual([A, PATH, HOME], ["b=c", process.env.PATH, process.env.HOME]);
});

test("a program is found by its own PATH, its working folder or ~", async (t) => {
  const dir = tempDir(t);
  writeFileSync(join(dir, "mine"), "#!/bin/sh\necho found\n", { mode: 0o755 });
  const { socket } = await setUp(t, { env: { HOME: dir } });
  for (const launch of [
    { argv: ["mine"], env: [["PATH", dir]] },
    { argv: ["./mine"], cwd: dir },
    { argv: ["./mine"], cwd: "~" },
    { argv: ["~/mine"] },
  ]) {
    assert.equal((await outcome(socket, launch)).stdout, "found\n", JSON.stringify(launch));
  }
});

test("a command that cannot start says why", async (t) => {
  const { socket } = await setUp(t);
  const cwd = tempDir(t);
  writeFileSync(join(cwd, "plain.py"), "print(1)\n");
  writeFileSync(join(cwd, "orphan"), "#!/no/such/interpreter\n", { mode: 0o755 });
  for (const [launch, cause, message] of [
    [
      { argv: ["nope"], env: [["PATH", "/a:/b"]] },
      "CommandNotFound",
      /nope was not found. PATH is \/a:\/b$/,
    ],
    [{ argv: ["./nope"], cwd }, "CommandNotFound", /no program at .*nope/],
    [{ argv: ["plain.py"], cwd }, "StartFailed", /put its interpreter before it/],
    [{ argv: ["./orphan"], cwd }, "StartFailed", /interpreter that it names is missing/],
    [
      { argv: ["true"], cwd: join(cwd, "gone") },
      "StartFailed",
      /working folder .*gone does not exist/,
    ],
    [{ argv: ["true", "a\0b"] }, "StartFailed", /nul byte/],
    [{ argv: [] }, "StartFailed", /empty/],
  ]) {
    const { Failed } = await outcome(socket, launch);
    assert.equal(Failed.cause, cause);
    assert.match(Failed.message, message);
  }
});

test("an exit brings its code and stderr, though a grandchild holds the pipes", async (t) => {
  const { socket } = await setUp(t);
  const { Exited, stdout, stderr } = await outcome(
    socket,
    sh("sleep 600 & echo $!; echo no database >&2; exit 3"),
  );
  assert.deepEqual([Exited.code, stderr], [3, "no database\n"]);
  await allGone([Number(stdout)]);
});

describe("stopping", { concurrency: true }, () => {
  for (const [name, script, expected] of [
    ["closes stdin first", "echo up; cat >/dev/null; exit 7", { code: 7, signal: null }],
    ["then sends TERM", "echo up; exec sleep 600", { code: null, signal: 15 }],
    ["then sends KILL", "trap '' TERM; echo up; exec sleep 600", { code: null, signal: 9 }],
  ]) {
    test(name, async (t) => {
      const stream = (await setUp(t)).socket.spawn(sh(script));
      await until(() => stream.text());
      stream.close();
      assert.deepEqual((await stream.ended()).Exited, expected);
    });
  }
});

describe("no child or grandchild outlives", { concurrency: true }, () => {
  const stubborn = sh("trap '' TERM INT HUP; (sleep 600 & echo $!; wait) & wait");
  const signalled =
    (signal, code) =>
    async ({ bridge }) => {
      assert.equal((await bridge.stop(signal)).code, code);
    };
  const endings = {
    "its stream": ({ stream }) => stream.close(),
    "its channel": ({ stream }) => stream.release(),
    "the page's socket": ({ socket }) => socket.close(),
    "a bridge that gets SIGHUP": signalled("SIGHUP", 129),
    "a bridge that gets SIGINT": signalled("SIGINT", 130),
    "a bridge that gets SIGTERM": signalled("SIGTERM", 143),
    "a bridge that gets SIGKILL": signalled("SIGKILL", null),
  };
  for (const [name, end] of Object.entries(endings)) {
    test(name, async (t) => {
      const { bridge, socket } = await setUp(t);
      const stream = socket.spawn(stubborn);
      const youngest = Number(await until(() => stream.text()));
      const family = descendants(bridge.pid);
      assert.ok(family.includes(youngest) && family.length >= 3);
      await end({ bridge, socket, stream });
      await allGone(family);
    });
  }
});

test("a child that never reads stdin is stopped at the limit, and the socket goes on", async (t) => {
  const { bridge, socket } = await setUp(t);
  const deaf = socket.spawn(["sleep", "600"]);
  for (let sent = 0; sent < 70; sent++) deaf.write(Buffer.alloc(MiB));
  const { Failed } = await deaf.ended();
  assert.equal(Failed.cause, "StdinFull");
  assert.match(Failed.message, /more than 64 MiB of its stdin unread/);
  await allGone(descendants(bridge.pid));
  assert.equal((await outcome(socket, ["echo", "next"])).stdout, "next\n");
});

test("a slow page holds back its server, not the bridge's memory or another server", async (t) => {
  const { bridge, socket } = await setUp(t);
  await outcome(socket, ["true"]);
  const before = residentBytes(bridge.pid);
  const flood = socket.spawn(["head", "-c", String(100 * MiB), "/dev/zero"], { paused: true });
  await until(() => flood.received >= 0.9 * MiB);
  // Time enough for the flood to finish, were it not held back.
  const other = socket.spawn(["head", "-c", String(100 * MiB), "/dev/zero"]);
  await other.ended();
  assert.ok(flood.received < 1.1 * MiB, `${flood.received} bytes came without credit`);
  assert.ok(residentBytes(bridge.pid) - before < 16 * MiB);
  flood.resume();
  await flood.ended();
  assert.deepEqual([flood.received, other.received], [100 * MiB, 100 * MiB]);
});

test("a flood on stderr never stalls the server; its end is kept and the gap is counted", async (t) => {
  const { socket } = await setUp(t);
  const done = join(tempDir(t), "done");
  const script = `head -c ${40 * MiB} /dev/zero >&2; printf last >&2; touch "$1"`;
  const stream = socket.spawn(sh(script, done), { paused: true });
  await until(() => existsSync(done));
  stream.resume();
  await stream.ended();
  let dropped = 0;
  const kept = stream.text("stderr").replace(/\n\[Loupe dropped (\d+) bytes.*\]\n/g, (_, count) => {
    dropped += Number(count);
    return "";
  });
  assert.ok(kept.endsWith("last") && kept.length < 6 * MiB);
  assert.equal(kept.length + dropped, 40 * MiB + 4);
});

test("200 sockets, each with a server, leave no process, descriptor or memory", async (t) => {
  const bridge = await startBridge(t);
  const cycle = async () => {
    const socket = await openSocket(t, bridge);
    const stream = socket.spawn(["cat"]);
    stream.write("hello");
    await until(() => stream.text() === "hello");
    socket.close();
    await socket.closed;
  };
  const round = async () => {
    await Promise.all(Array.from({ length: 10 }, cycle));
    await allGone(descendants(bridge.pid));
  };
  const folder = `/proc/${bridge.pid}/fd`;
  const descriptors = () => (existsSync(folder) ? readdirSync(folder).length : 0);
  const idle = descriptors();
  await round();
  const memory = residentBytes(bridge.pid);
  for (let rounds = 1; rounds < 20; rounds++) await round();
  await until(() => descriptors() <= idle + 2);
  assert.ok(residentBytes(bridge.pid) - memory < 4 * MiB);
});

test("--watch reports edits, also by replacement, and not what servers write themselves", async (t) => {
  const [project, elsewhere] = [tempDir(t), tempDir(t)];
  for (const folder of ["lib", "__pycache__"]) mkdirSync(join(project, folder));
  const single = join(elsewhere, "settings.log");
  writeFileSync(single, "");
  const socket = await openSocket(t, await startBridge(t, ["--watch", project, "--watch", single]));
  assert.deepEqual(socket.welcome.watching, [project, single]);
  const reported = async () => [
    ...new Set((await until(() => socket.changes[0] && socket.changes.splice(0))).flat()),
  ];

  for (const name of ["__pycache__/a.pyc", "server.log", ".a.py.swp", "data.db", "lib/a.py"]) {
    writeFileSync(join(project, name), "x");
  }
  assert.deepEqual(await reported(), ["lib/a.py"]);
  for (let saves = 0; saves < 2; saves++) {
    await outcome(socket, { argv: sh('echo x > new; mv new "$1"', single), cwd: elsewhere });
    await until(() => socket.changes.flat().includes("settings.log"));
    assert.ok(!(await reported()).includes("new"));
  }
});

test("--watch goes on after its folder is removed and built again", async (t) => {
  const build = join(tempDir(t), "build");
  mkdirSync(build);
  const socket = await openSocket(t, await startBridge(t, ["--watch", build]));
  for (const name of ["first.js", "second.js"]) {
    rmSync(build, { recursive: true });
    mkdirSync(build);
    await until(() => socket.changes.flat().includes(build));
    socket.changes.length = 0;
    writeFileSync(join(build, name), "x");
    await until(() => socket.changes.flat().includes(name));
  }
});
