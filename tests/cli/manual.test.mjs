// Runs the commands in the command line's pages of the manual, against a real server.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { test } from "node:test";
import {
  fixture,
  node,
  program,
  python,
  root,
  runProcess,
  startModern,
  tempDir,
} from "../support/index.mjs";

for (const page of ["cli", "baselines", "configuration", "migrating", "tests"]) {
  test(`the commands in docs/${page}.md work`, async (t) => {
    const text = readFileSync(join(root, "docs", `${page}.md`), "utf8");
    const blocks = [...text.matchAll(/```sh\n(.*?)```/gs)];
    assert.notDeepEqual(blocks, []);
    let script = blocks.map(([, block]) => block).join("");
    if (script.includes("localhost:3000")) {
      script = script.replaceAll("localhost:3000", new URL((await startModern(t)).url).host);
    }
    const cwd = tempDir(t);
    writeFileSync(
      join(cwd, "server.js"),
      `import(${JSON.stringify(fixture("servers/modern.mjs"))});`,
    );
    if (page === "tests") {
      const orders = JSON.stringify([python, [fixture("servers/orders.py")], { stdio: "inherit" }]);
      writeFileSync(join(cwd, "server.js"), `require("node:child_process").spawn(...${orders});`);
      writeFileSync(join(cwd, "loupe.tests.json"), text.match(/```jsonc\n(.*?)```/s)[1]);
    }
    writeFileSync(
      join(cwd, "mcp.json"),
      '{"mcpServers": {"depot": {"command": "node", "args": ["server.js"]}}}',
    );
    const PATH = [dirname(program("mcp-loupe")), dirname(node), process.env.PATH].join(delimiter);
    const run = await runProcess(["bash", "-exc", script], { cwd, env: { PATH } });
    assert.equal(run.code, 0, run.stdout.slice(-2000) + run.stderr);
  });
}
