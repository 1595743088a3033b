// Processes, ports and memory. It reads /proc, so the benchmark runs on Linux.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:net";

/** @type {Set<number>} */
const groups = new Set();
process.on("exit", () => groups.forEach(stopGroup));
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

/** @param {number} pid */
function stopGroup(pid) {
  groups.delete(pid);
  try {
    process.kill(-pid, "SIGTERM");
  } catch {
    // It has ended by itself.
  }
}

/**
 * Starts a program in a process group of its own, which `stop` ends.
 * @param {string[]} argv
 * @param {Record<string, string>} env
 */
export function start([program, ...args], env = {}) {
  const began = performance.now();
  const child = spawn(program, args, { detached: true, env: { PATH: process.env.PATH, ...env } });
  const { pid } = child;
  if (pid === undefined) throw new Error(`${program} could not be started`);
  groups.add(pid);
  const printed = { stdout: "", stderr: "" };
  for (const name of /** @type {const} */ (["stdout", "stderr"])) {
    child[name].setEncoding("utf8").on("data", (text) => {
      printed[name] += text;
    });
  }
  const elapsed = () => performance.now() - began;
  const exited = once(child, "exit").then(elapsed);
  const closed = once(child, "close");
  const stop = () => {
    stopGroup(pid);
    return exited;
  };
  return { child, pid, printed, elapsed, exited, closed, stop };
}

/**
 * Runs a program to its end, which must be one of the exit codes `expected`.
 * @param {string[]} argv
 * @param {{ env?: Record<string, string>, expected?: number[] }} options
 */
export async function run(argv, { env, expected = [0] } = {}) {
  const started = start(argv, env);
  let [peakBytes, cpuMs] = [0, 0];
  const watch = setInterval(() => {
    peakBytes = Math.max(peakBytes, memory(started.pid, "VmHWM"));
    cpuMs = Math.max(cpuMs, cpuTime(started.pid));
  }, 4);
  const [ms, [code]] = await Promise.all([started.exited, started.closed]);
  clearInterval(watch);
  await started.stop();
  if (!expected.includes(code)) throw new Error(`${argv.join(" ")}: ${started.printed.stderr}`);
  return { ms, peakBytes, cpuMs, stdout: started.printed.stdout };
}

/**
 * Resident bytes, now or at their peak. 0 for a process that has ended.
 * @param {number} pid
 * @param {"VmRSS" | "VmHWM"} field
 */
export function memory(pid, field) {
  try {
    const line = readFileSync(`/proc/${pid}/status`, "utf8").split(`${field}:`)[1];
    return line ? Number.parseInt(line, 10) * 1024 : 0;
  } catch {
    return 0;
  }
}

/**
 * The user and system milliseconds of a process's threads, without its children. 0 once it has ended.
 * @param {number} pid
 */
function cpuTime(pid) {
  try {
    const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ");
    return (Number(fields[11]) + Number(fields[12])) * 10;
  } catch {
    return 0;
  }
}

/** @param {number} count */
export async function freePorts(count) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, "127.0.0.1"));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const ports = servers.map((it) => String(/** @type {{ port: number }} */ (it.address()).port));
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports;
}
