// Each rule against a real process that has its fault, and only that one.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { signingClient } from "../servers/oauth.mjs";
import { faults } from "../servers/planted/faults.mjs";
import { audit, patient, planted } from "../servers/planted/support.mjs";
import { loupe, startServer, tempDir } from "../support/index.mjs";
import { canned, json, tool } from "./servers.mjs";

const overHttp = /^(http-|origin-|browser-|session-|cookie-|server-card|auth-|request-)/;
/** The rules that only one era has. */
const onlyIn = {
  "header-annotation": "modern",
  "unsolicited-message": "modern",
  ping: "legacy",
  "session-lost": "legacy",
  "cookie-required": "legacy",
  "session-id": "legacy",
};
/** Where one fault rightly breaks a second rule. */
const also = { "tool-name": ["host-compatibility"] };

const failed = (report) => [...new Set(report.findings.map((finding) => finding.rule))];
const grave = (report) => failed({ findings: report.findings.filter((it) => it.severity !== "info") });

function signingForEndpoint(t) {
  const key = join(tempDir(t), "key.pem");
  writeFileSync(key, signingClient("ec").pem);
  return ["--client-credentials", "--client-id=ec", "--client-key", key, "--client-key-audience=token-endpoint"];
}

async function auditPlanted(t, { rule, era, http }) {
  const command = planted(rule ? [rule] : [], ...(era === "modern" ? ["--modern"] : []));
  const server = http ? (await startServer(t, [...command, "--http", "--token"])).url : command;
  const times = rule === "slow-response" ? ["--slow", "0.25", "--timeout", "600"] : patient;
  const expect = rule === "duplicate-name" ? [] : ["--expect", "tools=4"];
  const hosts = rule === "host-requirement" ? ["--for", "claude"] : [];
  const header = http ? ["--header", "Authorization: Bearer planted-0123456789"] : [];
  const token = rule === "auth-assertion" ? signingForEndpoint(t) : header;
  const env = http ? [] : ["-e", "DEPOT_TOKEN=planted-0123456789"];
  return audit(server, "--call-read-only", ...expect, ...times, ...hosts, ...token, ...env);
}

test("every rule has a planted fault", async () => {
  const { stdout } = await loupe(["rules"]);
  // Those on a host need a recording; recording-use.test.mjs has them.
  assert.deepEqual(stdout.match(/(?<=^ {2})(?!client-)[a-z-]+/gm), Object.keys(faults));
});

for (const era of ["legacy", "modern"]) {
  describe(`in the ${era} era`, { concurrency: 3 }, () => {
    for (const http of [false, true]) {
      test(`the server is clean over ${http ? "HTTP" : "stdio"}`, async (t) => {
        const report = await auditPlanted(t, { era, http });
        assert.equal(report.protocolVersion, era === "modern" ? "2026-07-28" : "2025-11-25");
        assert.deepEqual([failed(report), report.verdict, report.code], [[], "pass", 0]);
      });
    }
    for (const rule of Object.keys(faults)) {
      test(rule, async (t) => {
        const report = await auditPlanted(t, { rule, era, http: overHttp.test(rule) });
        const isFault = (onlyIn[rule] ?? era) === era;
        assert.equal(failed(report).includes(rule), isFault, JSON.stringify([report.findings, report.incomplete]));
        assert.deepEqual(
          grave(report).filter((other) => other !== rule),
          also[rule] ?? [],
        );
      });
    }
  });
}

test("a pattern that only some engines accept is a warning", async (t) => {
  for (const dialect of [{}, { $schema: "http://json-schema.org/draft-07/schema#" }]) {
    const listed = tool("count_parts", { text: { type: "string", description: "Any text", pattern: "^[^]*$" } });
    Object.assign(listed.inputSchema, dialect);
    const { findings } = await json(0, ["audit", "--format", "json", ...canned(t, { "tools/list": { tools: [listed] } }).args]);
    const found = findings.filter(({ rule }) => rule === "schema-invalid");
    assert.deepEqual(found.map(({ severity }) => severity), ["warning"]);
  }
});
