// What reports and snapshots do with the secrets that a server was given, and with what only looks like one.
import assert from "node:assert/strict";
import { hash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { stage, streamable } from "../servers/diagnosis.mjs";
import { scopes } from "../servers/scopes.mjs";
import { fixture, loupe, node, program, runProcess, tempDir } from "../support/index.mjs";
import { canned, exits, json } from "./servers.mjs";

const leaky = [node, fixture("servers/leaky.mjs")];
const FORMATS = ["json", "text", "markdown", "html", "junit"];

/** A snapshot and a report of the server, with all that was printed on the way. */
async function outlets(args, { format = "json", env } = {}) {
  const snapshot = await exits(0, ["snapshot", ...args], { env });
  const report = await exits(0, ["audit", "--call-read-only", "--fail-on", "never", "--format", format, ...args], { env });
  return [snapshot, report].map(({ stdout, stderr }) => stdout + stderr).join("\n");
}

function config(t, document) {
  const file = join(tempDir(t), "mcp.json");
  writeFileSync(file, JSON.stringify(document));
  return file;
}

describe("a secret that the server repeats is in no report or snapshot", { concurrency: 3 }, () => {
  for (const [index, [secret, ...words]] of [
    ["S3cret77", "Server=db;Uid=sa;Pwd=S3cret77"],
    ["S3cret77", "-e", "MYSQL_PWD=S3cret77"],
    ["S3cret77", "root:S3cret77@tcp(db:3306)/shop"],
    ["kQ9", "--password=Xy7&kQ9(mm)22"],
    ["word77", "postgres://ann:pa/ss#word77@db/x"],
    ["9b1deb4d", "https://example.com/9b1deb4d-3b7d-4bad-9bdd-2b0d7b3dcb6d/mcp"],
  ].entries()) {
    test(words.join(" "), async () => {
      const text = await outlets(["--", ...leaky, ...words], { format: FORMATS[index % 5] });
      assert.ok(text.includes("Started with") && !text.includes(secret), text);
    });
  }

  test("given with -e, or inherited", async () => {
    const env = { DB_PASSWORD: "correct-horse-battery" };
    assert.doesNotMatch(await outlets(["-e", "MYSQL_PWD=Summer#2026", ...leaky], { env }), /Summer|horse/);
  });

  test("filled into a file's placeholder", async (t) => {
    const shop = { command: node, args: [leaky[1], "${input:pw}", "x${MCP_TOKEN}"] };
    const env = { PW: "open-sesame", MCP_TOKEN: "tiger-lily" };
    assert.doesNotMatch(await outlets(["--config", config(t, { servers: { shop } })], { env }), /sesame|tiger/);
  });

  // The page's outlets have a test of the same kind in src/workspace, with many more cases.
  for (let seed = 0; seed < 24; seed++) {
    test(`random, with seed ${seed}`, async (t) => {
      const bytes = hash("sha256", `secret ${seed}`, "buffer");
      const pick = (at, list) => list[bytes[at] % list.length];
      const encoding = pick(0, ["hex", "base64url"]);
      const runs = [bytes.subarray(8, 14), bytes.subarray(14, 20)].map((it) => it.toString(encoding));
      const secret = `k${runs.join(pick(1, ["", "-", "!", "*", "(", "~", "'", "$"]))}`;
      const name = pick(2, ["upstream", "name", "conn", "key"]);
      const value = pick(3, ["_", "ann:_@db", "a=b;c=_", "pg://ann:_@db/x"]).replace("_", () => secret);
      const url = () => stage(t, (app) => app.all("/{*any}", streamable()), { path: "" });
      const places = [
        () => ["--", ...leaky, value],
        () => ["--", ...leaky, `--${name}=${value}`],
        () => ["-e", `SHOP_${name}=${value}`, ...leaky],
        () => ["--config", config(t, { command: node, args: [leaky[1], `--${name}`, "${IT}"] })],
        async () => [`${await url()}/${secret}/mcp?${name}=${secret}`],
        async () => ["--header", `X-${name}: ${value}`, `${await url()}/mcp`],
      ];
      const text = await outlets(await places[seed % places.length](), { format: pick(4, FORMATS), env: { IT: value } });
      assert.ok(!runs.some((run) => text.includes(run)), `${secret} in ${text}`);
    });
  }
});

test("a report names a server by its program, and its commands run once their variables are set", async () => {
  const report = await json(6, ["audit", "--format", "json", "-e", "SHOP_KEY=Zq81mN4vXw7Lp0Rt", "--", ...leaky, "--db", "a b"]);
  assert.equal(report.address, "node leaky.mjs");
  const leaks = report.findings.filter((it) => it.rule === "credential-leak");
  assert.deepEqual(leaks.map((it) => it.subject).sort(), ["prompt greet", "resource shop://settings/all", "server"]);
  const line = report.tried.find((it) => it.subject === "prompt greet").command.replace("mcp-loupe", program("mcp-loupe"));
  assert.match((await runProcess(["sh", "-c", line])).stderr, /SHOP_KEY/);
  const { stdout } = await runProcess(["sh", "-c", line], { env: { SHOP_KEY: "mine", DB: "c d" } });
  assert.match(stdout, /Started with --db and c d and mine/);
});

test("a credential in a URI is a finding, and no snapshot is written with it", async (t) => {
  const [file, server] = [join(tempDir(t), "baseline.json"), ["-e", "IN_URI=yes", "-e", "SHOP_TOKEN=Zq81mN4vXw7Lp0Rt", ...leaky]];
  const refused = await exits(6, ["snapshot", "--output", file, ...server]);
  assert.match(refused.stderr, /shop:\/\/settings\/\[redacted\] holds the credential that was given as SHOP_TOKEN/);
  assert.ok(!existsSync(file));
  await exits(0, ["snapshot", "--output", file, ...leaky]);
  const { stdout } = await exits(6, ["audit", "--baseline", file, ...server]);
  assert.ok(stdout.includes("credential-leak") && !stdout.includes("Zq81"), stdout);
});

test("no server inherits the client secret", async (t) => {
  const env = { LOUPE_CLIENT_SECRET: "open-sesame", LOUPE_IDP_CLIENT_SECRET: "open-barley", SHOP: "here" };
  const started = await json(0, ["call", "--method", "canned/process", ...canned(t).args], { env });
  assert.deepEqual([started.env.SHOP, started.env.LOUPE_CLIENT_SECRET, started.env.LOUPE_IDP_CLIENT_SECRET], ["here", undefined, undefined]);
});

describe("names, URIs and schemas", { concurrency: 2 }, () => {
  const server = (t, release) => ["-e", "GITHUB_TOOLSETS=repositories", ...canned(t, scopes(release)).args];
  const changes = async (t, baseline, release) => {
    const { stdout } = await loupe(["audit", "--format", "json", "--baseline", baseline, ...server(t, release)]);
    return JSON.parse(stdout).changes.map((it) => `${it.class} ${it.subject}`);
  };
  const later = { scopes: ["token:read_all", "admin"], issues: [101] };

  test("stay as they are, so that dropping one is breaking", async (t) => {
    const file = join(tempDir(t), "baseline.json");
    await exits(0, ["snapshot", "--output", file, ...server(t)]);
    assert.doesNotMatch(readFileSync(file, "utf8"), /redacted|<time>|<uuid>/);
    assert.deepEqual(await changes(t, file, later), ["breaking resource jira://issue?key=PROJ-102", "breaking tool search_repositories"]);
  });

  test("that an earlier release masked are no change, unless one is gone", async (t) => {
    const file = fixture("fixtures/snapshots/format-1-masked.json");
    assert.match(readFileSync(file, "utf8"), /search_\[redacted\]/);
    assert.deepEqual(await changes(t, file), []);
    assert.deepEqual((await changes(t, file, later)).map((it) => it.split(" ")[0]), ["breaking", "breaking"]);
  });
});
