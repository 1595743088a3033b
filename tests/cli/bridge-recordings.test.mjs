// What the bridge hands a page from the folder of recordings, over the real socket.
import assert from "node:assert/strict";
import { appendFileSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { loupe, openSocket, startBridge, tempDir } from "../support/index.mjs";

const hosted = "https://tools.example.com";
const heading = '{"loupe":"log","format":2,"started":1,"source":"node"}\n';

async function start(t, flags = []) {
  const state = tempDir(t);
  const folder = join(state, "mcp-loupe/recordings");
  mkdirSync(folder, { recursive: true });
  for (const path of [join(folder, "own.jsonl"), join(state, "outside.jsonl")]) writeFileSync(path, heading);
  const bridge = await startBridge(t, ["--allow-origin", hosted, ...flags], { env: { XDG_STATE_HOME: state, HOME: state } });
  return { state, folder, bridge };
}

test("a page reads recordings from any offset, and no other file", async (t) => {
  const { state, folder, bridge } = await start(t);
  symlinkSync(join(state, "outside.jsonl"), join(folder, "link.jsonl"));
  writeFileSync(join(folder, "notes.jsonl"), "{}\n");
  appendFileSync(join(folder, "own.jsonl"), "x".repeat(300_000));
  const { recordings } = await openSocket(t, bridge);
  const read = (name, offset = 0) => recordings({ Read: { name, offset } });
  assert.deepEqual((await recordings("List")).json.List.map((it) => it.name), ["own.jsonl"]);
  const first = await read("own.jsonl");
  const rest = await read("own.jsonl", first.bytes.length);
  assert.deepEqual([first.json, rest.json], [{ Bytes: { has_ended: null } }, { Bytes: { has_ended: true } }]);
  assert.equal(`${first.bytes}${rest.bytes}`, heading + "x".repeat(300_000));
  for (const name of ["../../outside.jsonl", join(state, "outside.jsonl"), "link.jsonl", "notes.jsonl", "none.jsonl"]) {
    const { json, bytes } = await read(name);
    assert.deepEqual([json, bytes.length], [{ Refused: "it is not among the recordings" }, 0], name);
  }
});

test("a host that drops XDG_STATE_HOME has its recordings listed and read too", async (t) => {
  const { state, bridge } = await start(t);
  const asHost = { env: { HOME: state, XDG_STATE_HOME: undefined }, input: "{}\n" };
  assert.equal((await loupe(["record", "--", "cat"], asHost)).code, 0);
  const usual = join(state, ".local/state/mcp-loupe/recordings");
  const made = readdirSync(usual).find((name) => name.endsWith(".jsonl"));
  writeFileSync(join(usual, "own.jsonl"), `${heading}hidden`);
  const { recordings } = await openSocket(t, bridge);
  const read = async (name) => `${(await recordings({ Read: { name, offset: 0 } })).bytes}`;
  assert.deepEqual((await recordings("List")).json.List.map((it) => it.name), [made, "own.jsonl"]);
  assert.deepEqual([await read(made), await read("own.jsonl")], [readFileSync(join(usual, made), "utf8"), heading]);
  const audit = await loupe(["audit", "--recording", made], { env: { HOME: state, XDG_STATE_HOME: state } });
  assert.ok(audit.stdout.includes(`recorded in ${made}`), audit.stderr);
});

test("a hosted page needs --allow-recordings", async (t) => {
  for (const [flags, answers] of [[[], ["Refused", "Refused"]], [["--allow-recordings"], ["List", "Bytes"]]]) {
    const { recordings } = await openSocket(t, (await start(t, flags)).bridge, hosted);
    const asked = [await recordings("List"), await recordings({ Read: { name: "own.jsonl", offset: 0 } })];
    assert.deepEqual(asked.flatMap(({ json }) => Object.keys(json)), answers);
  }
});
