// The servers and checks that the command line's tests share.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fixture, loupe, node, tempDir } from "../support/index.mjs";

export const release = (number) => [node, fixture("servers/releases.mjs"), String(number)];

/** The arguments that start the canned server, and the lines that it has heard. */
export function canned(t, answers = {}) {
  const file = join(tempDir(t), "heard");
  const variables = [`HEARD=${file}`, `ANSWERS=${JSON.stringify(answers)}`];
  const args = [...variables.flatMap((it) => ["-e", it]), node, fixture("servers/canned.mjs")];
  const heard = () => (existsSync(file) ? readFileSync(file, "utf8").trim().split("\n") : []);
  return { args, heard, methods: () => heard().map((line) => JSON.parse(line).method) };
}

export const tool = (name, properties = {}) => ({
  name,
  description: "Counts what is on the shelves.",
  inputSchema: { type: "object", properties },
});

export const readOnly = (...parts) => ({ ...tool(...parts), annotations: { readOnlyHint: true } });
export const saying = (text) => ({ content: [{ type: "text", text }] });
export const failing = (text) => ({ ...saying(text), isError: true });

/** Runs mcp-loupe, which must end with this exit code. */
export async function exits(code, args, options) {
  const run = await loupe(args, options);
  assert.equal(run.code, code, `${args.join(" ")}\n${run.stdout.slice(0, 3000)}${run.stderr}`);
  return run;
}

export const json = async (...run) => JSON.parse((await exits(...run)).stdout);
