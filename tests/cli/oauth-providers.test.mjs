// Stand-ins for providers that differ from the specification, and the extensions of OAuth.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { startEnterprise } from "../servers/enterprise.mjs";
import { approveByFetch, pipeline, signingClient, startProtected } from "../servers/oauth.mjs";
import { loupe, program, serve, startProcess, tempDir, until } from "../support/index.mjs";

const call = (url, tool = "whoami") => ["call", url, "--method", "tools/call", "--tool-name", tool];
const audit = (url) => ["audit", url, "--format", "json", "--slow", "600"];
const env = { LOUPE_CLIENT_ID: pipeline.id, LOUPE_CLIENT_SECRET: pipeline.secret };
const findings = ({ stdout }) =>
  JSON.parse(stdout).findings.filter((it) => it.rule.startsWith("auth-"));
const verdicts = (run) => findings(run).map((it) => `${it.severity} ${it.rule}`);

function saved(t, text) {
  const file = join(tempDir(t), "file");
  writeFileSync(file, text);
  return file;
}

/** Runs with --sign-in, and approves at each address that is printed. */
async function signedIn(t, args, { env } = {}) {
  const cli = startProcess(t, [program("mcp-loupe"), ...args, "--sign-in", "--no-browser"], {
    env,
  });
  const hasEnded = () => cli.child.stdout.closed && cli.child.stderr.closed;
  const addresses = () => cli.stderr().match(/(?<=in a browser:\n)\S+(?=\n)/g) ?? [];
  for (let visits = 0; ; visits += 1) {
    await until(() => hasEnded() || addresses().length > visits);
    if (hasEnded()) break;
    await approveByFetch(addresses()[visits]);
  }
  return {
    ...(await cli.exited),
    stdout: cli.stdout(),
    stderr: cli.stderr(),
    addresses: addresses(),
  };
}

test("an issuer that differs by a final slash signs in with a note, and the audit warns", async (t) => {
  const { url } = await startProtected(t, { listed: (issuer) => `${issuer}/` });
  const called = await signedIn(t, call(url, "add_note"));
  assert.match(called.stdout, /Added with/, called.stderr);
  assert.equal(called.stderr.match(/warning: .*final slash/g).length, 1);
  const audited = await signedIn(t, audit(url));
  assert.deepEqual([verdicts(audited), audited.code], [["warning auth-metadata"], 0]);
  assert.match(findings(audited)[0].message, /Strict hosts refuse/);
  const required = await signedIn(t, [...audit(url), "--for", "claude"]);
  assert.match(JSON.parse(required.stdout).incomplete.join(), /unknown whether this host/);
});

for (const part of ["path", "host"]) {
  test(`an issuer that differs in its ${part} is refused until it is named, and stays a finding`, async (t) => {
    const mirror = (issuer) =>
      serve(t, async (request, response) =>
        response.end(await (await fetch(issuer + request.url)).text()),
      );
    const listed = part === "path" ? (issuer) => `${issuer}/tenant` : mirror;
    const { url, issuer, seen } = await startProtected(t, { listed });
    const refused = await signedIn(t, call(url));
    assert.deepEqual([refused.code, refused.addresses, seen.grants], [3, [], []]);
    assert.match(refused.stderr, new RegExp(`issuer\\s+"${issuer}"[^]*--oauth-issuer`));

    const audited = await signedIn(t, [...audit(url), "--oauth-issuer", issuer, "--for", "claude"]);
    assert.match(
      JSON.stringify(JSON.parse(audited.stdout).findings),
      /OAuth metadata matches the server/,
    );
    assert.match(audited.stderr, /warning: .*another issuer/);
    assert.deepEqual(verdicts(audited), ["error auth-metadata"]);
    assert.doesNotMatch(findings(audited)[0].message, /--oauth-issuer/);
    const asClient = await loupe([...call(url), "--client-credentials", "--oauth-issuer", issuer], {
      env,
    });
    assert.match(asClient.stdout, /You are pipeline/, asClient.stderr);
  });
}

test("a trusted issuer hides no fault behind it", async (t) => {
  const { url, issuer } = await startProtected(t, {
    listed: (issuer) => `${issuer}/tenant`,
    amend: { code_challenge_methods_supported: undefined },
  });
  const audited = await signedIn(t, [
    ...audit(url),
    "--oauth-issuer",
    issuer,
    "--oauth-assume-pkce",
  ]);
  assert.deepEqual(verdicts(audited), ["error auth-metadata", "error auth-pkce"]);
});

test("S256 that is not listed is refused until it is assumed, and stays a finding", async (t) => {
  const { url } = await startProtected(t, {
    amend: { code_challenge_methods_supported: undefined },
  });
  const refused = await signedIn(t, call(url));
  assert.deepEqual([refused.code, refused.addresses], [3, []]);
  assert.match(refused.stderr, /--oauth-assume-pkce/);
  const audited = await signedIn(t, [...audit(url), "--oauth-assume-pkce"]);
  assert.match(audited.addresses[0], /code_challenge_method=S256/);
  assert.deepEqual(verdicts(audited), ["error auth-pkce"]);
});

test("the token endpoint can be chosen as an assertion's audience, which is a finding", async (t) => {
  const { client, pem } = signingClient();
  const { url } = await startProtected(t, { clients: [client], needsEndpointAudience: true });
  const flags = ["--client-credentials", "--client-id", "rsa", "--client-key", saved(t, pem)];
  const refused = await loupe([...call(url), ...flags]);
  assert.equal(refused.code, 3);
  assert.match(refused.stderr, /invalid_client[\s\S]*--client-key-audience/);
  const audited = await loupe([...audit(url), ...flags, "--client-key-audience", "token-endpoint"]);
  assert.deepEqual([verdicts(audited), audited.code], [["warning auth-assertion"], 0]);
});

test("prompt=consent can be left out", async (t) => {
  const { url } = await startProtected(t, { forbidsConsent: true });
  const refused = await signedIn(t, call(url));
  assert.equal(refused.code, 3);
  assert.match(refused.stderr, /consent_required[\s\S]*--oauth-no-prompt/);
  const called = await signedIn(t, [...call(url), "--oauth-no-prompt"]);
  assert.match(called.stdout, /You are ada/, called.stderr);
});

for (const dpop of ["plain", "nonce"]) {
  test(`DPoP (${dpop}) signs in, steps up and audits, with a new proof for each request`, async (t) => {
    const { url, seen } = await startProtected(t, { dpop });
    const called = await signedIn(t, call(url, "add_note"));
    assert.match(called.stdout, /Added with notes:read and notes:write/, called.stderr);
    const audited = await signedIn(t, [...audit(url), "--call", "whoami"]);
    const usual = await signedIn(t, [...audit((await startProtected(t)).url), "--call", "whoami"]);
    const gist = ({ code, stdout }) => [code, JSON.parse(stdout).findings.map((it) => it.rule)];
    assert.deepEqual(gist(audited), gist(usual));
    assert.equal(audited.code, 0);
    assert.ok(seen.proofs.length > 10 && seen.proofs.every((it) => it.isRight));
  });
}

test("a bound token is refreshed with its key, and a proof that the server repeats is masked", async (t) => {
  const { url, seen } = await startProtected(t, {
    dpop: "nonce",
    intercept({ body, headers }, response, expire) {
      if (body?.method === "tools/list" && seen.grants.length === 1) expire();
      if (body?.params?.name !== "whoami" || !headers.authorization) return false;
      const error = { code: -32603, message: `Seen: ${headers.dpop.split(".")[2]}` };
      return response.json({ jsonrpc: "2.0", id: body.id, error });
    },
  });
  const audited = await signedIn(t, ["audit", url, "--call", "whoami", "--format", "html"]);
  assert.deepEqual(seen.grants, ["authorization_code", "refresh_token"], audited.stderr);
  assert.match(audited.stdout, /Seen: \[redacted\]/);
  const secrets = [...seen.secrets, ...seen.proofs.map(({ proof }) => proof.split(".")[2])];
  assert.deepEqual(
    secrets.filter((it) => JSON.stringify(audited).includes(it)),
    [],
  );
});

test("--oauth-dpop serves an issuer that requires what the server does not", async (t) => {
  const client = { client_id: "bound", client_secret: "s", dpop_bound_access_tokens: true };
  const { url, issuer } = await startProtected(t, { clients: [client], dpop: "optional" });
  const args = [
    ...call(url),
    "--client-credentials",
    "--client-id=bound",
    "--client-secret=s",
    "--oauth-issuer",
    issuer,
  ];
  assert.match((await loupe(args)).stderr, /invalid_grant/);
  const { stdout, stderr } = await loupe([...args, "--oauth-dpop"]);
  assert.match(stdout, /You are bound/, stderr);
});

test("enterprise-managed authorization works from a browser or an ID token, which is never printed", async (t) => {
  const { url, idp, idpSecret, idTokens } = await startEnterprise(t);
  const args = [
    ...call(url, "add_note"),
    "--client-id=agent",
    "--idp-issuer",
    idp,
    "--idp-client-id=loupe",
  ];
  const env = { LOUPE_IDP_CLIENT_SECRET: idpSecret };
  const called = await signedIn(t, args, { env });
  assert.match(called.stdout, /Added with notes:read and notes:write/, called.stderr);
  assert.ok(called.addresses.every((address) => address.startsWith(idp)));

  const [idToken] = idTokens.keys();
  args.push("--id-token", saved(t, idToken));
  assert.match((await loupe(args, { env })).stdout, /Added with/);
  idTokens.clear();
  const { code, stderr } = await loupe(args, { env });
  assert.equal(code, 3);
  assert.match(stderr, /identity\s+provider's\s+token\s+endpoint[\s\S]*unknown:\s+\[redacted\]/);
});

test("a workload signs in with its token, at the issuer that was given and no other", async (t) => {
  const { url, issuer, assertions, seen } = await startEnterprise(t);
  const token = "eyJhbGciOiJFUzI1NiJ9.eyJzdWIiOiJqb2IifQ.c2lnbmVkLTQyLWJ5LXBsYXRmb3Jt";
  const args = [...call(url), "--client-id=agent", "--workload-token", saved(t, `${token}\n`)];
  assert.match((await loupe(args)).stderr, /token\s+was\s+not\s+sent/);
  assert.ok(seen.issuerRequests.every(({ path }) => path !== "/token"));
  args.push("--oauth-issuer", issuer);
  assert.match((await loupe(args)).stderr, /unknown:\s+\[redacted\]/);
  assertions.set(token, "job");
  assert.match((await loupe(args)).stdout, /You are job/);
});
