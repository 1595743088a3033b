// Servers as the official SDKs make them must pass, in each era and over each transport.
import assert from "node:assert/strict";
import { test } from "node:test";
import { audit, patient } from "../servers/planted/support.mjs";
import { fixture, node, python, servers, startEverything, startServer } from "../support/index.mjs";

const typescript = (...flags) => [node, fixture("servers/sdk-defaults.mjs"), ...flags];
const inPython = (...words) => [python, fixture("servers/sdk_defaults.py"), ...words];
const served = (command) => async (t) => (await startServer(t, command)).url;
const [legacy, both] = [["2025-11-25"], ["2026-07-28", "2025-11-25"]];

const libraries = {
  "TypeScript 1 on stdio": [() => typescript("1"), legacy],
  "TypeScript 1 with sessions": [served(typescript("1", "--http")), legacy],
  "TypeScript 1 without sessions": [served(typescript("1", "--http", "--stateless")), legacy],
  "TypeScript 2 on stdio": [() => typescript("2"), both],
  "TypeScript 2 over HTTP": [served(typescript("2", "--http")), both],
  "Python on stdio": [() => inPython("mcp", "stdio"), both],
  "Python over HTTP": [served(inPython("mcp", "http")), both],
  "Python over SSE": [served(inPython("mcp", "sse")), legacy],
  "FastMCP on stdio": [() => inPython("fastmcp", "stdio"), both],
  "FastMCP over HTTP": [served(inPython("fastmcp", "http")), both],
  "FastMCP over SSE": [served(inPython("fastmcp", "sse")), legacy],
};

function assertPass(report, versions) {
  const errors = report.findings.filter(({ severity }) => severity === "error");
  assert.deepEqual([errors, report.incomplete, report.verdict, report.code], [[], [], "pass", 0]);
  assert.deepEqual(report.protocolVersions, versions);
}

for (const [name, [start, versions]] of Object.entries(libraries)) {
  test(name, async (t) => {
    const server = await start(t);
    assertPass(await audit(server, "--call-read-only", ...patient), versions);
    const given = await audit(server, "--call-read-only", "--value", "id=7", ...patient);
    assertPass(given, versions);
    // Nobody can mend what the SDK itself answers, so the probes must draw no warning.
    assert.deepEqual(given.findings.filter((it) => it.rule === "request-unchecked" && it.severity !== "info"), []);
    const worked = given.tried.filter(({ outcome }) => outcome === "succeeded");
    assert.equal(worked.length, 4 * versions.length, JSON.stringify(given.tried));
  });
}

for (const transport of ["stdio", "streamableHttp", "sse"]) {
  test(`server-everything over ${transport}`, async (t) => {
    const server = transport === "stdio" ? servers.everything : (await startEverything(t, transport)).url;
    assertPass(await audit(server, ...patient), legacy);
    assertPass(await audit(server, "--call-read-only", ...patient), legacy);
  });
}

test("a server of one era passes, and the report says which hosts it leaves out", async () => {
  const report = await audit(servers.modern, ...patient);
  assertPass(report, ["2026-07-28"]);
  assert.match(report.leftOut.join(), /does not speak 2025-11-25/);
});
