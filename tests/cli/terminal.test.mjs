import assert from "node:assert/strict";
import { existsSync, lstatSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  allGone,
  descendants,
  program,
  python,
  runProcess,
  startProcess,
  tempDir,
  until,
} from "../support/index.mjs";
import { canned, exits, tool } from "./servers.mjs";

const ESC = "\u001b";

/** What mcp-loupe writes to a pseudo-terminal. */
async function onTerminal(args, env) {
  const script = "import pty, sys; pty.spawn(sys.argv[1:])";
  const argv = [python, "-c", script, program("mcp-loupe"), ...args];
  return (
    await runProcess(argv, { env: { TERM: "xterm", NO_COLOR: "", CLICOLOR_FORCE: "", ...env } })
  ).stdout;
}

test("colour and progress are for a terminal, and NO_COLOR turns colour off", async (t) => {
  const args = ["audit", ...canned(t).args];
  const [coloured, plain] = [await onTerminal(args), await onTerminal(args, { NO_COLOR: "1" })];
  assert.ok(coloured.includes(`${ESC}[1mcanned 1`) && coloured.includes(`\r${ESC}[K`), coloured);
  assert.ok(!plain.replaceAll(`${ESC}[K`, "").includes(ESC), plain);
  const piped = await exits(0, args, { env: { CLICOLOR_FORCE: "" } });
  assert.deepEqual([piped.stdout.includes(ESC), piped.stderr], [false, ""]);
});

test("a server's escapes reach the terminal as text", async (t) => {
  const hostile = `${ESC}]0;title\u0007${ESC}[2J\u009b1m`;
  const { args } = canned(t, {
    initialize: {
      protocolVersion: "2025-11-25",
      serverInfo: { name: hostile, version: hostile },
      capabilities: { tools: {} },
    },
    "tools/list": { tools: [tool(hostile)] },
  });
  for (const command of [["audit"], ["snapshot"], ["call", "--method", "tools/list"]]) {
    const shown = await onTerminal([...command, "-e", `BANNER=${hostile} on stderr`, ...args], {
      NO_COLOR: "1",
    });
    assert.match(shown, /\]0;title/);
    for (const acting of [ESC, "\u0007", "\u009b"]) {
      assert.ok(!shown.replaceAll(`\r${ESC}[K`, "").includes(acting), JSON.stringify(shown));
    }
  }
});

test("Ctrl-C leaves no process and no file", async (t) => {
  const file = join(tempDir(t), "snapshot.json");
  const server = canned(t, { "tools/list": null });
  const run = startProcess(t, [
    program("mcp-loupe"),
    "snapshot",
    "--timeout",
    "600",
    "--output",
    file,
    ...server.args,
  ]);
  await until(() => server.heard().some((line) => line.includes("tools/list")));
  const children = descendants(run.pid);
  assert.notDeepEqual(children, []);
  assert.equal((await run.stop("SIGINT")).code, 130);
  await allGone(children);
  assert.ok(!existsSync(file));
});

test("a closed pipe ends it quietly, with its exit code and no process left", async (t) => {
  const server = canned(t, { "tools/list": { tools: [tool("a"), tool("a")] } });
  const run = startProcess(t, [program("mcp-loupe"), "audit", ...server.args]);
  run.child.stdout.destroy();
  const children = await until(() => descendants(run.pid).length > 0 && descendants(run.pid));
  assert.deepEqual([(await run.exited).code, run.stderr()], [6, ""]);
  await allGone(children);
});

test("an output file keeps its permissions, and a link stays a link", async (t) => {
  const dir = tempDir(t);
  const [file, link] = [join(dir, "file"), join(dir, "link")];
  writeFileSync(file, "old", { mode: 0o600 });
  symlinkSync(file, link);
  await exits(0, ["snapshot", "--output", link, ...canned(t).args]);
  assert.equal(JSON.parse(readFileSync(file, "utf8")).server.name, "canned");
  assert.deepEqual([lstatSync(link).isSymbolicLink(), lstatSync(file).mode & 0o777], [true, 0o600]);
});

test("bash completes a flag", async () => {
  const { stdout } = await exits(0, ["completions", "bash"]);
  const complete =
    'COMP_WORDS=(mcp-loupe audit --fail); COMP_CWORD=2; $(complete -p mcp-loupe | grep -o "_mcp[^ ]*") mcp-loupe --fail audit';
  const run = await runProcess(["bash"], {
    input: `${stdout}\n${complete}; echo "\${COMPREPLY[@]}"`,
  });
  assert.equal(run.stdout, "--fail-on --fail-on-change\n");
});
