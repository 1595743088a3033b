// `record` in a stdio server's place: neither side can tell, whatever goes wrong.
import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { setImmediate as turn } from "node:timers/promises";
import { allGone, descendants, runProcess, tempDir, until } from "../support/index.mjs";
import {
  framesIn,
  message,
  randomChunks,
  record,
  script,
  seeded,
  startRaw,
  state,
} from "./record-support.mjs";

const shell = (code, ...words) => ["sh", "-c", code, ...words];
const line = (members) => `${message(members)}\n`;
const ping = (id) => line({ id, method: "ping" });
/** Answers each ping. */
const ponger = ["sed", "-u", 's/"method":"ping"/"result":{}/'];
/** Ignores the end of its stdin and SIGTERM, and has a child. */
const stubborn = shell('trap "" TERM; sleep 600 & echo up; wait');
const heard = (run, text) => until(() => run.stdout().includes(text), `${text} on stdout`);

describe("record over stdio", { concurrency: 4 }, () => {
  test("any bytes pass unchanged, in all three streams", async (t) => {
    for (const seed of [1, 2, 3, 4]) {
      const { env, frames, home } = state(t);
      const chunks = randomChunks(seeded(seed), 150);
      const run = startRaw(t, record("--", ...shell('tee "$0"; cat "$0" >&2', join(home, "in"))), {
        env,
      });
      for (const chunk of chunks) await turn(run.child.stdin.write(chunk));
      run.child.stdin.end();
      assert.deepEqual(await run.ended, { code: 0, signal: null });
      const sent = Buffer.concat(chunks);
      assert.ok(run.stdout().equals(sent) && run.stderr().equals(sent), `seed ${seed}`);
      assert.equal(frames().at(-1).kind, "exit");
    }
  });

  test("a piece of a line is not held back, and the file is readable meanwhile", async (t) => {
    const { env, frames } = state(t);
    const run = startRaw(t, record("--", "cat"), { env });
    run.child.stdin.write(`${ping(1)}{"half`);
    await heard(run, '{"half');
    await until(() => frames().length === 2);
  });

  test("arguments, the exit code and death by a signal are the server's", async (t) => {
    const { env } = state(t);
    const bytes = shell(
      `"$0" "$1" -- sh -c 'printf %s "$@" | od -An -tx1' - "$(printf '\\377')" -o`,
      ...record(),
    );
    assert.equal((await runProcess(bytes, { env })).stdout.trim(), "ff 2d 6f");
    for (const code of [
      "exit 7",
      "kill -TERM $$",
      "kill -KILL $$",
      "kill -PIPE $$",
      "kill -USR1 $$",
    ]) {
      const direct = await runProcess(shell(`echo out; echo err >&2; ${code}`));
      assert.deepEqual(
        await runProcess(record("--", ...shell(`echo out; echo err >&2; ${code}`)), { env }),
        direct,
      );
    }
  });

  test("each signal reaches the server once, also when it is for the whole group", async (t) => {
    const signals = ["SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGUSR2"];
    const server =
      script(`for (const it of ${JSON.stringify(signals)}) process.on(it, () => console.log(it));
      process.stdin.resume(); console.log("up")`);
    const run = startRaw(t, record("--", ...server), { env: state(t).env, detached: true });
    await heard(run, "up");
    for (const [index, signal] of signals.entries()) {
      process.kill(index % 2 ? -run.child.pid : run.child.pid, signal);
      await heard(run, signal);
    }
    run.child.stdin.end();
    assert.deepEqual(await run.ended, { code: 0, signal: null });
    assert.deepEqual(String(run.stdout()).trim().split("\n"), ["up", ...signals]);
  });

  test("a stream that one side closes is closed for the other", async (t) => {
    const { env } = state(t);
    const mute = startRaw(t, record("--", ...shell("exec >&-; cat >&2")), { env });
    await once(mute.child.stdout, "end");
    mute.child.stdin.end("still here");
    await mute.ended;
    assert.equal(String(mute.stderr()), "still here");

    const unread = startRaw(t, record("--", ...shell("while echo y; do sleep 0.05; done")), {
      env,
    });
    await heard(unread, "y");
    unread.child.stdout.destroy();
    assert.equal((await unread.ended).signal, "SIGPIPE");
  });

  test("it ends with the server, though a child of that keeps the pipes", async (t) => {
    const run = await runProcess(record("--", ...shell("sleep 600 & echo $!; exit 3")), state(t));
    process.kill(Number(run.stdout));
    assert.equal(run.code, 3);
  });

  test("each side's mistakes are its own, and what turns out later is added", async (t) => {
    const { env, frames } = state(t);
    const server = shell(`read a; echo Traceback '(most recent call last):' >&2; echo '{'
      read a; echo '  File "a.py", line 1' >&2; echo '"jsonrpc":"2.0","id":1,"result":{}}'; cat >/dev/null`);
    const run = startRaw(t, record("--", ...server), { env });
    run.child.stdin.write(ping(1));
    await until(() => frames().length === 3);
    run.child.stdin.write("hello\n");
    await until(() => frames().length >= 5);
    run.child.stdin.end(`{"id":2,"method":"ping"}\n${line({ id: 9, result: {} })}{"jsonrpc"`);
    await run.ended;
    const flaws = (direction) =>
      frames().flatMap((it) => (it.direction === direction ? it.flaws : []));
    assert.deepEqual(flaws("out"), ["not-json-rpc", "missing-version", "unmatched", "truncated"]);
    assert.deepEqual(flaws("in"), ["several-lines", "several-lines"]);
  });

  test("credentials are masked in a file that only its user can read", async (t) => {
    const { env, files, folder, home } = state(t);
    const secrets = ["env-Zq81xv77Lm", "flag-Rt55kw20Pb", "arg-Hn39cd41Ys"];
    const server = shell('echo "$SHOP_TOKEN" >&2; echo "$2"; cat', "-", "--api-key", secrets[1]);
    const params = { name: "log_in", arguments: { password: secrets[2] } };
    const options = {
      env: { ...env, SHOP_TOKEN: secrets[0] },
      input: line({ id: 1, method: "tools/call", params }),
    };
    for (const flags of [[], ["--output", join(home, "own.jsonl")]]) {
      const run = await runProcess(record(...flags, "--", ...server), options);
      for (const secret of secrets) assert.ok((run.stdout + run.stderr).includes(secret));
    }
    for (const file of [files()[0], join(home, "own.jsonl")]) {
      assert.equal(framesIn(file).filter((it) => it.body.includes("[redacted]")).length, 4);
      assert.doesNotMatch(readFileSync(file, "utf8"), new RegExp(secrets.join("|")));
      assert.equal(statSync(file).mode & 0o777, 0o600);
    }
    assert.equal(statSync(folder).mode & 0o777, 0o700);
  });

  test("--output continues an earlier recording, and leaves any other file alone", async (t) => {
    const cwd = tempDir(t);
    const into = (name) =>
      runProcess(record("--output", name, "--", ...ponger), { cwd, input: ping(1) });
    for (const _ of [1, 2]) assert.equal((await into("a.jsonl")).stderr, "");
    const partners = framesIn(join(cwd, "a.jsonl")).map((it) => it.partner ?? it.kind);
    assert.deepEqual(partners, [1, 0, "exit", 4, 3, "exit"]);

    const cutOff = readFileSync(join(cwd, "a.jsonl"), "utf8").slice(0, -5);
    for (const [name, text] of [
      ["notes", "mine\n"],
      ["cut", cutOff],
    ]) {
      writeFileSync(join(cwd, `${name}.txt`), text);
      const { stderr } = await into(`${name}.txt`);
      assert.equal(stderr, `mcp-loupe: cannot add to ${name}.txt; recording in ${name}-2.txt\n`);
      assert.equal(readFileSync(join(cwd, `${name}.txt`), "utf8"), text);
      assert.equal(framesIn(join(cwd, `${name}-2.txt`)).length, 3);
    }
  });

  test("when it cannot write, the host carries on and gets one line", async (t) => {
    const cwd = tempDir(t);
    const input = Array.from({ length: 200 }, (_, id) => ping(id)).join("");
    const limited = (blocks, name) =>
      shell(`ulimit -f ${blocks}; exec "$@"`, "-", ...record("-o", name, "--", "cat"));
    writeFileSync(join(cwd, "file"), "");
    for (const [argv, cause] of [
      ...(existsSync("/dev/full")
        ? [[record("--output", "/dev/full", "--", "cat"), "No space"]]
        : []),
      [record("--output", "missing/a.jsonl", "--", "cat"), "No such file"],
      [record("--", "cat"), "Not a directory"],
      [limited(0, "none.jsonl"), "too large"],
      [limited(8, "some.jsonl"), "too large"],
    ]) {
      const run = await runProcess(argv, {
        cwd,
        input,
        env: { XDG_STATE_HOME: join(cwd, "file") },
      });
      assert.deepEqual([run.code, run.stdout], [0, input]);
      assert.match(run.stderr, new RegExp(`^mcp-loupe: not recording: .*${cause}.*\n$`));
    }
    assert.deepEqual(readdirSync(cwd).sort(), ["file", "some.jsonl"]);
    assert.ok(framesIn(join(cwd, "some.jsonl")).length > 5);
  });

  test("a disk that hangs holds nothing back, and what was missed is a gap", async (t) => {
    const cwd = tempDir(t);
    await runProcess(["mkfifo", "slow"], { cwd });
    const run = startRaw(t, record("--output", "slow", "--", ...ponger), { cwd });
    run.child.stdin.write(Array.from({ length: 30_000 }, (_, id) => ping(id)).join(""));
    await heard(run, '"id":29999,');
    const copy = startRaw(t, shell("cat slow > a.jsonl"), { cwd });
    const file = join(cwd, "a.jsonl");
    await until(() => existsSync(file) && readFileSync(file, "utf8").includes("unrecorded"));
    run.child.stdin.end(ping("last"));
    await Promise.all([run.ended, copy.ended]);
    const frames = framesIn(file);
    assert.ok(frames.some((it) => it.kind === "gap" && it.dropped > 0));
    assert.deepEqual(
      frames.filter((it) => it.flaws.length > 0 || it.kind === "stray"),
      [],
    );
    assert.deepEqual(
      frames.slice(-3).map((it) => it.rpcId ?? it.kind),
      ['"last"', '"last"', "exit"],
    );
  });

  test("a server that cannot start, and wrong usage, get one line", async (t) => {
    const { env, frames } = state(t);
    for (const [words, code, cause] of [
      [["--", "no-such-server"], 4, "no-such-server or its interpreter was not found"],
      [["http://127.0.0.1:1/mcp"], 1, "needs --port"],
      [["--port", "0", "--", "node", "a.js"], 1, "takes one URL"],
      [["--insecure", "--", "cat"], 1, "are for a URL"],
    ]) {
      const run = await runProcess(record(...words), { env });
      assert.deepEqual([run.code, run.stdout], [code, ""]);
      assert.match(run.stderr, new RegExp(`^error: .*${cause}.*\n$`));
    }
    assert.deepEqual(
      frames().map((it) => [it.kind, it.failed]),
      [["exit", true]],
    );
  });

  test("a killed recorder leaves no process, and a file that opens", async (t) => {
    const { env, frames } = state(t);
    const run = startRaw(t, record("--", ...stubborn), { env, detached: true });
    await until(() => frames().length === 1);
    const family = descendants(run.child.pid);
    assert.ok(family.length >= 2);
    run.child.kill("SIGKILL");
    await allGone(family);
    assert.equal(frames()[0].body, "up");
  });

  test("a killed host leaves no process, even of a server that ignores it", async (t) => {
    const { env, files, frames } = state(t);
    const commands = JSON.stringify([
      record("--", ...stubborn),
      record("--", ...shell("echo up; exec cat")),
    ]);
    const code = `for (const [name, ...args] of ${commands}) child_process.spawn(name, args)`;
    const host = startRaw(t, script(code), { env, detached: true });
    await until(() => frames().length === 2);
    const family = descendants(host.child.pid);
    host.child.kill("SIGKILL");
    await allGone(family);
    const endings = files().map((file) => framesIn(file).at(-1).body);
    assert.deepEqual(endings.sort(), ["exited with code 0", "was ended by signal 9"]);
  });

  test("20 hosts at once get a file each, also with the same --output", async (t) => {
    for (const isNamed of [false, true]) {
      const { env, home, files } = state(t);
      const flags = isNamed ? ["--output", join(home, "all.jsonl")] : [];
      const all = () => (isNamed ? readdirSync(home).map((name) => join(home, name)) : files());
      const runs = Array.from({ length: 20 }, () =>
        startRaw(t, record(...flags, "--", ...ponger), { env }),
      );
      for (const [id, run] of runs.entries()) run.child.stdin.write(ping(id));
      await until(() => all().flatMap(framesIn).length === 40);
      const family = runs.flatMap((run) => descendants(run.child.pid));
      for (const run of runs) run.child.stdin.end();
      for (const run of runs)
        assert.deepEqual([(await run.ended).code, String(run.stderr())], [0, ""]);
      await allGone(family);
      const ids = all().map((file) =>
        framesIn(file)
          .map((it) => it.rpcId ?? it.kind)
          .join(),
      );
      assert.deepEqual(ids.sort(), runs.map((_, id) => `${id},${id},exit`).sort());
    }
  });
});
