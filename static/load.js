/**
 * Downloads one of the two wasm programs and runs its `main`.
 *
 * A program and its JavaScript glue work only as a pair. So the program is always checked with the
 * host, and its version goes in the glue's URL, where no cache can answer with an older one.
 *
 * @param {"loupe-page" | "loupe-worker"} name
 * @param {Promise<unknown>} [ready] What must have loaded before it runs.
 * @returns {Promise<void>}
 */
export async function load(name, ready) {
  const program = await fetch(new URL(`${name}_bg.wasm`, import.meta.url), { cache: "no-cache" });
  if (!program.ok) throw new Error(`${program.url} answered ${program.status}`);
  const version = program.headers.get("etag") ?? program.headers.get("last-modified") ?? "";
  /** @type {{ default(options: object): Promise<unknown> }} */
  const glue = await import(`./${name}.js?v=${encodeURIComponent(version)}`);
  await ready;
  await glue.default({ module_or_path: program });
}
