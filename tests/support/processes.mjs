import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { defer, until } from "./basics.mjs";

/** Starts a process that is stopped after the test. `exited` gives its `{ code, signal }`. */
export function startProcess(t, [program, ...args], { env, cwd } = {}) {
  const child = spawn(program, args, { cwd, env: { ...process.env, ...env } });
  const heard = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (text) => {
      heard[name] += text;
    });
  }
  const exited = once(child, "exit").then(
    ([code, signal]) => ({ code, signal }),
    (error) => {
      heard.stderr += error.message;
      return { code: null, signal: null };
    },
  );
  const stop = async (signal = "SIGTERM") => {
    if (child.pid) child.kill(signal);
    const insist = setTimeout(() => child.kill("SIGKILL"), 10_000);
    return exited.finally(() => clearTimeout(insist));
  };
  defer(t, () => stop());
  const output = () => heard.stdout + heard.stderr;
  /** The first match in what it prints; fails at once if it exits without one. */
  const printed = (pattern) =>
    until(
      () => {
        const match = output().match(pattern);
        if (match || !(child.stdout.closed && child.stderr.closed)) return match;
        throw new Error(`${program} ended without printing ${pattern}:\n${output()}`);
      },
      () => `${program} to print ${pattern}; it printed:\n${output()}`,
    );
  const [stdout, stderr] = [() => heard.stdout, () => heard.stderr];
  return { child, pid: child.pid, exited, stop, output, stdout, stderr, printed };
}

/** Runs a process to its end. */
export async function runProcess([program, ...args], { env, cwd, input, timeout = 300_000 } = {}) {
  const child = spawn(program, args, { cwd, timeout, env: { ...process.env, ...env } });
  // It may exit without reading its input.
  child.stdin.on("error", () => {}).end(input);
  const text = async (stream) => (await stream.setEncoding("utf8").toArray()).join("");
  const [stdout, stderr, [code, signal]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, "close"),
  ]);
  return { code, signal, stdout, stderr };
}

/** Every running process. A zombie is not running. */
function processTable() {
  const table = execFileSync("ps", ["-A", "-o", "pid=,ppid=,rss=,stat="], { encoding: "utf8" });
  const rows = table
    .trim()
    .split("\n")
    .map((line) => line.trim().split(/\s+/));
  return rows
    .filter(([, , , state]) => !state.startsWith("Z"))
    .map(([pid, parent, rss]) => ({ pid: +pid, parent: +parent, bytes: rss * 1024 }));
}

/** The ids of a process's children, their children and so on. */
export function descendants(pid, table = processTable()) {
  const children = table.filter((row) => row.parent === pid);
  return children.flatMap((child) => [child.pid, ...descendants(child.pid, table)]);
}

export const residentBytes = (pid) => processTable().find((row) => row.pid === pid).bytes;

/** Waits until none of these processes runs. */
export function allGone(pids) {
  const left = () => processTable().flatMap((row) => (pids.includes(row.pid) ? [row.pid] : []));
  return until(
    () => left().length === 0,
    () => `processes ${left()} to end`,
  );
}
