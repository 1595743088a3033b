// The official clients as hosts, and the server that they expect.
import assert from "node:assert/strict";
import { fixture, node, python, runProcess } from "../support/index.mjs";

export const hosts = {
  typescript: [node, fixture("hosts/typescript.mjs")],
  python: [python, fixture("hosts/python.py")],
};

/** The command of the server, for "stdio", "http" or "sse". Over HTTP it prints its URL. */
export const courier = (transport) => [python, fixture("servers/courier.py"), transport];

/** The eras that each transport has. */
export const eras = { stdio: ["legacy", "modern"], http: ["legacy", "modern"], sse: ["legacy"] };

export const expected = {
  server: "courier",
  tools: ["pack", "ship"],
  packed: "Packed 3.",
  progress: [1, 2, 3],
  shipped: "Shipped to Oslo.",
  questions: ["To which city?"],
  isError: true,
  rates: "Five a box.",
};

/** Runs a host against a command or `[url]`, and gives what it saw. Options: env, cwd. */
export async function runHost(host, era, transport, target, options) {
  const run = await runProcess([...hosts[host], era, transport, ...target], options);
  assert.equal(run.code, 0, `${host} ${era} ${transport}\n${run.stderr}`);
  return JSON.parse(run.stdout);
}
