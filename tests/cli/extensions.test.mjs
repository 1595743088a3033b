import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { cardOf, publishing, refunds, skilled } from "../servers/skilled-support.mjs";
import { servers, startServer, tempDir } from "../support/index.mjs";
import { canned, exits, json } from "./servers.mjs";

const outcomes = (report) => Object.fromEntries(report.checks.map((it) => [it.rule, it.outcome]));
const audit = (code, ...args) => json(code, ["audit", "--format", "json", ...args]);

test("the official SDK's skills are listed, verified, read and audited, in both eras", async (t) => {
  const { argv } = skilled(t);
  for (const era of ["legacy", "modern"]) {
    const { stdout } = await exits(0, ["skills", "--protocol-era", era, ...argv]);
    assert.match(stdout, /^refunds {2}skill:\/\/refunds\/SKILL.md {2}verified: 3 files\n {2}Refund an order by the book/);
    assert.match(stdout, /^triage .* verified: 1 file$/m);
  }
  assert.equal((await exits(0, ["skills", "--read", "refunds", ...argv])).stdout, refunds);
  assert.equal((await exits(0, ["skills", "--read", "refunds/examples/email.md", ...argv])).stdout, "Dear customer\n");
  assert.match((await exits(1, ["skills", "--read", "refunds/email.md", ...argv])).stderr, /it has: SKILL.md, examples\/email.md/);

  const report = await audit(0, "--expect", "skills=2", ...argv);
  assert.deepEqual(report.findings.filter((it) => it.subject.startsWith("skill ")), []);
  assert.equal(report.counts.skills, 2);
  assert.equal(outcomes(report)["skill-digest"], "passed");
  assert.equal(outcomes(report)["skill-entry"], "passed");
  assert.equal(outcomes(await audit(0, "--lists-only", ...argv))["skill-digest"], "not checked");
});

test("a file that is not what its entry says fails, and is not printed", async (t) => {
  const [uri, text] = ["skill://triage/SKILL.md", "---\nname: triage\ndescription: Sort.\n---\n"];
  const digest = `sha256:${createHash("sha256").update(text).digest("hex")}`;
  const skill = { uri, frontmatter: { name: "triage", description: "Sort." }, resources: [{ uri, digest, size: text.length }] };
  const capabilities = { resources: {}, extensions: { "io.modelcontextprotocol/skills": {} } };
  const { args } = canned(t, {
    initialize: { protocolVersion: "2025-11-25", capabilities, serverInfo: { name: "desk", version: "1" } },
    "resources/list": { resources: [] },
    "skills/list": { skills: [skill] },
    "skills/get": { skill },
    "resources/read": { contents: [{ uri, text: text.replace("Sort", "Burn") }] },
  });
  const { skills } = await json(6, ["skills", "--format", "json", ...args]);
  assert.equal(skills[0].outcome, "failed");
  const read = await exits(6, ["skills", "--read", "triage", ...args]);
  assert.equal(read.stdout, "");
  assert.match(read.stderr, /SKILL.md does not match its listed digest/);
  assert.match((await exits(6, ["snapshot", ...args])).stderr, /SKILL.md does not match/);
  const errors = (await audit(6, ...args)).findings.filter((it) => it.severity === "error");
  assert.deepEqual(errors.map((it) => [it.rule, it.subject]), [["skill-digest", `skill ${uri}`]]);
});

test("a snapshot keeps the skills, and one from before them does not pretend to", async (t) => {
  const { argv, folder, write } = skilled(t);
  const [file, earlier] = ["now.json", "earlier.json"].map((name) => join(tempDir(t), name));
  await exits(0, ["snapshot", "--output", file, ...argv]);
  assert.deepEqual((await audit(0, "--baseline", file, ...argv)).changes, []);

  const { skills, ...without } = JSON.parse(readFileSync(file, "utf8"));
  assert.equal(skills.length, 2);
  writeFileSync(earlier, JSON.stringify(without));
  const old = await audit(0, "--baseline", earlier, ...argv);
  assert.deepEqual(old.changes, []);
  assert.match(old.notCompared.join(), /skills, which an earlier Loupe did not keep/);

  write({ "refunds/examples/email.md": "Dear Customer\n" });
  rmSync(join(folder, "triage"), { recursive: true });
  const { changes } = await audit(6, "--baseline", file, ...argv);
  assert.deepEqual(
    changes.filter((it) => it.subject.startsWith("skill ")).map((it) => [it.class, it.message.split(",")[0]]),
    [["breaking", "It is gone."], ["review", "Its file examples/email.md changed"]],
  );
});

test("a server without an extension is not asked about it, and its report has no word of it", async (t) => {
  const { args, methods } = canned(t);
  const { stdout } = await exits(0, ["audit", "--format", "json", ...args]);
  assert.doesNotMatch(stdout, /skill|server-card/i);
  assert.doesNotMatch((await exits(0, ["snapshot", ...args])).stdout, /skill/i);
  assert.match((await exits(1, ["skills", ...args])).stderr, /does not declare io.modelcontextprotocol\/skills/);
  assert.ok(!methods().includes("skills/list"));
  assert.match((await exits(1, ["card", ...servers.modern])).stderr, /no card was found/);
});

test("a card is found at its own place or in the catalog, and is checked against the server", async (t) => {
  const { origin } = await startServer(t, [...skilled(t).argv, "--http"]);
  const documents = { "/mcp/server-card": { name: "desk", version: "0.1" } };
  const url = await publishing(t, origin, documents);
  assert.equal(outcomes(await audit(0, url))["server-card"], undefined);

  documents["/mcp/server-card"] = cardOf(url);
  assert.deepEqual(await json(0, ["card", url]), cardOf(url));
  assert.equal(outcomes(await audit(0, url))["server-card"], "passed");

  delete documents["/mcp/server-card"];
  const type = "application/mcp-server-card+json";
  documents["/cards/desk"] = cardOf(url, { version: "0.9.0" });
  documents["/.well-known/ai-catalog.json"] = {
    entries: [{ type, data: cardOf(`${url}-other`, { name: "example.tools/other" }) }, { type, url: "/cards/desk" }],
  };
  const stale = `The card's version is "0.9.0", but the server's is "1.0.0".`;
  assert.ok((await exits(6, ["card", url])).stderr.includes(stale));
  const findings = (await audit(0, url)).findings.filter((it) => it.rule === "server-card");
  assert.deepEqual(findings.map((it) => [it.severity, it.message]), [["warning", stale]]);
});
