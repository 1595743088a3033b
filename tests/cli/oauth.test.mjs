import assert from "node:assert/strict";
import { generateKeyPairSync } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { approve, pipeline, startProtected } from "../servers/oauth.mjs";
import { loupe, openPage, program, seeText, startProcess, tempDir } from "../support/index.mjs";

const call = (url, tool) => ["call", url, "--method", "tools/call", "--tool-name", tool];
const env = { LOUPE_CLIENT_ID: pipeline.id, LOUPE_CLIENT_SECRET: pipeline.secret };

test("nothing is begun unasked, even with credentials in the environment", async (t) => {
  const { url, seen } = await startProtected(t);
  for (const args of [["audit", url], call(url, "whoami")]) {
    const { code, stdout, stderr } = await loupe(args, { env });
    assert.equal(code, 3);
    assert.match(stdout + stderr, /--sign-in/);
  }
  assert.deepEqual(seen.issuerRequests, []);
});

test("--sign-in goes through a browser, and steps up", async (t) => {
  const { url, seen } = await startProtected(t);
  const cli = startProcess(t, [
    program("mcp-loupe"),
    ...call(url, "add_note"),
    "--sign-in",
    "--no-browser",
  ]);
  const [, first] = await cli.printed(/To sign in, .*\n(\S+)\n/);
  const callback = new URL(first).searchParams.get("redirect_uri");
  assert.equal((await fetch(`${callback}?code=x&state=another`)).status, 404);
  const page = await openPage(t, first);
  await approve(page);
  await seeText(page, "You can close this tab");
  const [, second] = await cli.printed(/To add the scope "notes:write", .*\n(\S+)\n/);
  await page.goto(second);
  await approve(page);
  await cli.printed(/Added with notes:read and notes:write/);
  assert.deepEqual(seen.grants, ["authorization_code", "authorization_code"]);
});

test("client credentials call, step up and audit, and no secret is printed", async (t) => {
  const { url, seen, issuer } = await startProtected(t);
  const asClient = ["--client-credentials", "--oauth-issuer", issuer];
  const called = await loupe([...call(url, "add_note"), ...asClient], { env });
  assert.match(called.stdout, /Added with notes:read and notes:write/, called.stderr);
  const audited = await loupe(["audit", url, ...asClient, "--call", "whoami", "--format", "html"], {
    env,
  });
  assert.equal(audited.code, 0, audited.stderr);
  assert.match(audited.stdout, /mcp-loupe call .*--client-credentials .*--oauth-issuer=/);
  const printed = JSON.stringify([called, audited]);
  assert.deepEqual(
    [...seen.secrets, pipeline.secret].filter((it) => printed.includes(it)),
    [],
  );
  assert.deepEqual(new Set(seen.grants), new Set(["client_credentials"]));
});

test("a wrong secret names the step that broke", async (t) => {
  const { url, issuer } = await startProtected(t);
  const args = [
    ...call(url, "whoami"),
    `--oauth-issuer=${issuer}`,
    "--client-credentials",
    "--client-secret",
    "not the secret",
  ];
  const { code, stderr } = await loupe(args, { env });
  assert.equal(code, 3);
  assert.match(stderr, /token endpoint answered 401 invalid_client/);
});

test("a secret with no issuer is not sent, and the issuer that the server names is offered", async (t) => {
  const { url, seen, issuer } = await startProtected(t);
  const { code, stderr } = await loupe([...call(url, "whoami"), "--client-credentials"], { env });
  assert.equal(code, 3);
  assert.match(stderr, new RegExp(`was not sent[^]*${issuer}[^]*--oauth-issuer`));
  assert.deepEqual(seen.grants, []);
});

test("credentials for another issuer are not sent", async (t) => {
  const [{ url, seen }, other] = [await startProtected(t), await startProtected(t)];
  const args = [...call(url, "whoami"), "--client-credentials", "--oauth-issuer", other.issuer];
  assert.match((await loupe(args, { env })).stderr, /credentials were not sent/);
  const isMetadata = ({ path, authorization }) =>
    path.startsWith("/.well-known/") && !authorization;
  assert.ok(seen.issuerRequests.every(isMetadata));
  assert.deepEqual(other.seen.issuerRequests, []);
});

for (const [kind, options, type] of [
  ["ec", { namedCurve: "P-256" }, "pkcs8"],
  ["rsa", { modulusLength: 2048 }, "pkcs1"],
]) {
  test(`a private ${kind} key signs for the client, however it was saved`, async (t) => {
    const { publicKey, privateKey } = generateKeyPairSync(kind, options);
    const jwks = { keys: [{ ...publicKey.export({ format: "jwk" }), kid: "one" }] };
    const client = { client_id: "signer", token_endpoint_auth_method: "private_key_jwt", jwks };
    const { url } = await startProtected(t, { clients: [client] });
    const file = join(tempDir(t), "key.pem");
    writeFileSync(
      file,
      `\ufeff${privateKey.export({ format: "pem", type }).replaceAll("\n", "\r\n")}`,
    );
    const flags = [
      "--client-credentials",
      "--client-id",
      "signer",
      "--client-key",
      file,
      "--client-key-id",
      "one",
    ];
    const { stdout, stderr } = await loupe([...call(url, "whoami"), ...flags]);
    assert.match(stdout, /You are signer/, stderr);

    writeFileSync(file, publicKey.export({ format: "pem", type: "spki" }));
    const refused = await loupe([...call(url, "whoami"), ...flags]);
    assert.deepEqual([refused.code, /key\.pem: no private key/.test(refused.stderr)], [1, true]);
  });
}
