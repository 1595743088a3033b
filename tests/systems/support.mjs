// These tests run on Windows, macOS and Linux, and need only `npm ci`, Node and the two programs.
import { mkdirSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fixture, node, tempDir } from "../support/index.mjs";

export const isWindows = process.platform === "win32";
export const isWine = "LOUPE_UNDER_WINE" in process.env;
export const chinese = [node, fixture("servers/chinese.mjs")];
export const query = ["--method", "tools/call", "--tool-name", "query_trains"];

/** A folder whose name has a space and Chinese in it, as a user's may. */
export function awkwardDir(t) {
  const folder = join(tempDir(t), "my 项目");
  mkdirSync(folder);
  return folder;
}

/** The variables that keep what the programs store out of the user's own folders. */
export function ownHome(t) {
  const home = awkwardDir(t);
  return { HOME: home, XDG_STATE_HOME: home, XDG_DATA_HOME: home, LOCALAPPDATA: home, APPDATA: home };
}

/** Makes `name` a command that runs a script with Node, as npm does. Gives the PATH with it. */
export function shim(t, name, script) {
  const folder = join(tempDir(t), "Program Files (x86)");
  mkdirSync(folder);
  // On Windows too, npm leaves this one beside the other.
  writeFileSync(join(folder, name), `#!/bin/sh\nexec "${node}" "${script}" "$@"\n`, { mode: 0o755 });
  writeFileSync(join(folder, `${name}.cmd`), `@echo off\r\n"${node}" "${script}" %*\r\n`);
  return folder + delimiter + process.env.PATH;
}
