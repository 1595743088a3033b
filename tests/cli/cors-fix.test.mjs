// The Python code that a diagnosis offers, run in place of the call that it says it replaces.
import assert from "node:assert/strict";
import { join } from "node:path";
import { describe, test } from "node:test";
import { loupe, python, root, startProcess } from "../support/index.mjs";

const page = "https://page.test";
const list = (...args) => loupe(["call", "--method", "tools/list", ...args]);
const tool = "@mcp.tool()\ndef add(a: int) -> int:\n    return a\n";

/** Each has the lines that make `mcp`, and what its run() needs to take a free port. */
const packages = {
  "mcp 1.x": {
    program: join(root, ".venv-mcp1/bin/python"),
    make: "from mcp.server.fastmcp import FastMCP\nmcp = FastMCP('old', port=0)",
    options: "",
  },
  "mcp 2.x": {
    program: python,
    make: "from mcp.server import MCPServer\nmcp = MCPServer('new')",
    options: ", port=0",
  },
};

async function start(t, program, code) {
  const server = startProcess(t, [program, "-c", code], {
    env: { FASTMCP_CHECK_FOR_UPDATES: "off" },
  });
  const [, origin] = await server.printed(/Uvicorn running on (http:\/\/127\.0\.0\.1:\d+) /);
  return { ...server, origin };
}

async function assertServesEveryone(url, transport) {
  const preflight = await fetch(url, {
    method: "OPTIONS",
    headers: { origin: page, "access-control-request-method": "POST" },
  });
  assert.equal(preflight.headers.get("access-control-allow-origin"), page);
  for (const client of [
    [url, "--header", `Origin: ${page}`],
    [url, "--header", "Origin: http://localhost:6274"],
    [url.replace("127.0.0.1", "localhost")],
  ]) {
    const { code, stdout, stderr } = await list(...client, "--transport", transport);
    assert.equal(code, 0, stderr);
    assert.equal(JSON.parse(stdout).tools[0].name, "add");
  }
}

describe("the CORS fix lets the page in, and keeps the transport and the other clients", {
  concurrency: 2,
}, () => {
  for (const [name, { program, make, options }] of Object.entries(packages)) {
    for (const [transport, path, flag] of [
      ["streamable-http", "/mcp", "http"],
      ["sse", "/sse", "sse"],
    ]) {
      test(`${name} over ${transport}`, async (t) => {
        const before = await start(t, program, `${make}\n${tool}mcp.run("${transport}"${options})`);
        const url = before.origin + path;
        const { stderr } = await list(url, "--header", `Origin: ${page}`);
        const [, code, fastmcp] =
          stderr.match(/^Python mcp:\n(.*)^FastMCP:\n(.*)^TypeScript:/ms) ?? assert.fail(stderr);
        assert.match(code, /^# Replaces the call of mcp\.run\(\)/);
        await before.stop();

        const after = await start(t, program, `${make}\n${tool}${code}`);
        await assertServesEveryone(url, flag);
        const stranger = await list(url, "--header", "Origin: https://other.test");
        assert.match(stranger.stderr, /The server refuses the Origin/);

        // The page's own test runs FastMCP's code over Streamable HTTP.
        if (program !== python || transport !== "sse") return;
        await after.stop();
        await start(
          t,
          python,
          `from fastmcp import FastMCP\nmcp = FastMCP('fast')\n${tool}${fastmcp}`,
        );
        await assertServesEveryone(url, flag);
      });
    }
  }
});
