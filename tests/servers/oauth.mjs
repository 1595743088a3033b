// An official-SDK server behind oidc-provider, both in this process and on loopback.

import { generateKeyPairSync, randomBytes } from "node:crypto";
import {
  createMcpExpressApp,
  getOAuthProtectedResourceMetadataUrl,
  mcpAuthMetadataRouter,
  requireBearerAuth,
} from "@modelcontextprotocol/express";
import { toNodeHandler } from "@modelcontextprotocol/node";
import {
  createMcpHandler,
  McpServer,
  OAuthError,
  OAuthErrorCode,
  requireScopes,
} from "@modelcontextprotocol/server";
import cors from "cors";
import Provider, { errors } from "oidc-provider";
import { serve } from "../support/index.mjs";
import { requireProofs } from "./dpop.mjs";

const SCOPES = ["notes:read", "notes:write"];
const HOUR = 3600;

export const pipeline = { id: "pipeline", secret: "a secret: 100% +plain" };

function notes() {
  const server = new McpServer({ name: "notes", version: "1.0.0" });
  const say = (text) => ({ content: [{ type: "text", text }] });
  server.registerTool(
    "whoami",
    { description: "Names the caller.", annotations: { readOnlyHint: true } },
    ({ http }) => say(`You are ${http.authInfo.extra.subject}`),
  );
  server.registerTool(
    "add_note",
    { description: "Adds a note.", scopeChallenge: requireScopes("notes:write") },
    ({ http }) => say(`Added with ${http.authInfo.scopes.toSorted().join(" and ")}`),
  );
  return server;
}

export function makeProvider(issuer, resource, options) {
  const { tokenCors = true, clients = [], registration = true, dpop } = options;
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const machine = { grant_types: ["client_credentials"], response_types: [], redirect_uris: [] };
  return new Provider(issuer, {
    clients: [
      { ...machine, client_id: pipeline.id, client_secret: pipeline.secret },
      ...clients.map((client) => (client.redirect_uris ? client : { ...machine, ...client })),
    ],
    clientDefaults: { id_token_signed_response_alg: "ES256" },
    jwks: { keys: [privateKey.export({ format: "jwk" })] },
    cookies: { keys: ["only for tests"] },
    scopes: ["openid", "offline_access", ...SCOPES],
    clientBasedCORS: () => tokenCors,
    issueRefreshToken: (_, client) => client.grantTypeAllowed("refresh_token"),
    assertJwtClientAuthClaimsAndHeader(context, { aud }) {
      if (options.needsEndpointAudience && aud !== context.href)
        throw new errors.InvalidClientAuth();
    },
    findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    ttl: Object.fromEntries(
      "AccessToken ClientCredentials Grant IdToken Interaction RefreshToken Session"
        .split(" ")
        .map((kind) => [kind, HOUR]),
    ),
    features: {
      registration: { enabled: registration },
      dPoP: dpop === "nonce" ? { nonceSecret: randomBytes(32), requireNonce: () => true } : {},
      clientCredentials: { enabled: true },
      revocation: { enabled: true, allowedPolicy: () => true },
      resourceIndicators: {
        getResourceServerInfo(_, asked) {
          if (asked !== resource) throw new errors.InvalidTarget();
          return { scope: SCOPES.join(" "), audience: resource };
        },
      },
    },
  });
}

/**
 * `amend` changes the issuer's metadata. `grants` lists the grant types that gave tokens, `secrets`
 * every token issued, and `expire()` ends the life of all access tokens so far.
 *
 * To stand in for a real provider: `listed(issuer)` gives the name that the server lists,
 * `needsEndpointAudience` is Okta's rule for assertions, and `forbidsConsent` refuses
 * `prompt=consent`. `dpop` is "optional", "plain" or "nonce", `extend` may add grants to the
 * provider, and `intercept` may answer in the server's place.
 */
export async function startProtected(t, options = {}) {
  const { tokenCors = true, amend = {}, listed = (issuer) => issuer } = options;
  const handlers = {};
  const issuer = await serve(t, (request, response) => handlers.issuer(request, response));
  const url = `${await serve(t, (request, response) => handlers.server(request, response))}/mcp`;
  const seen = {
    grants: [],
    secrets: [],
    revocations: 0,
    issuerRequests: [],
    authorizations: [],
    proofs: [],
  };
  const expired = new Set();

  const provider = makeProvider(issuer, url, options);
  options.extend?.(provider, url);
  provider.use(async (context, next) => {
    const { prompt, redirect_uri, state } = context.query;
    if (options.forbidsConsent && prompt === "consent") {
      const answer = new URLSearchParams({ error: "consent_required", state, iss: issuer });
      return context.redirect(`${redirect_uri}?${answer}`);
    }
    // Every tenant has the same metadata.
    if (context.path.includes("/.well-known/")) context.path = "/.well-known/openid-configuration";
    await next();
    seen.issuerRequests.push({ path: context.path, authorization: context.get("authorization") });
    // Cuts a pop-up off from its opener, as large identity providers do.
    context.set("Cross-Origin-Opener-Policy", "same-origin");
    const route = context.oidc?.route;
    // The provider's development pages import a web font, and tests stay on this machine.
    if (typeof context.body === "string") context.body = context.body.replace(/@import .*/g, "");
    if (route === "discovery") Object.assign(context.body, amend);
    if (route === "revocation" && context.status === 200) seen.revocations += 1;
    if (route === "token" && context.status === 200) {
      seen.grants.push(context.oidc.params.grant_type);
      seen.secrets.push(...[context.body.access_token, context.body.refresh_token].filter(Boolean));
    }
    if (route === "token" && !tokenCors) context.remove("Access-Control-Allow-Origin");
  });
  const openToPages = cors();
  const provide = provider.callback();
  handlers.issuer = (request, response) =>
    request.url === "/reg"
      ? openToPages(request, response, () => provide(request, response))
      : provide(request, response);

  const verifier = {
    async verifyAccessToken(token) {
      const found =
        (await provider.AccessToken.find(token)) ?? (await provider.ClientCredentials.find(token));
      if (!found || found.aud !== url || expired.has(token)) {
        throw new OAuthError(OAuthErrorCode.InvalidToken, "The token is expired or unknown");
      }
      const { clientId, exp: expiresAt, accountId: subject = clientId } = found;
      return { token, clientId, expiresAt, scopes: [...found.scopes], extra: { subject } };
    },
  };
  const resourceServerUrl = new URL(url);
  const oauthMetadata = await (await fetch(`${issuer}/.well-known/openid-configuration`)).json();
  oauthMetadata.issuer = await listed(issuer);
  const resourceMetadataUrl = getOAuthProtectedResourceMetadataUrl(resourceServerUrl);
  const mcp = toNodeHandler(createMcpHandler(notes));
  handlers.server = createMcpExpressApp()
    .use((request, response, next) => {
      seen.authorizations.push(request.headers.authorization);
      if (!options.intercept?.(request, response, expire)) next();
    })
    .use(
      cors({
        exposedHeaders: ["Mcp-Session-Id", ...(options.hidesChallenge ? [] : ["WWW-Authenticate"])],
      }),
    )
    .use(mcpAuthMetadataRouter({ oauthMetadata, resourceServerUrl, scopesSupported: [SCOPES[0]] }))
    .all(
      "/mcp",
      options.dpop ? requireProofs({ provider, url, seen, expired, dpop: options.dpop }) : [],
      requireBearerAuth({ verifier, requiredScopes: [SCOPES[0]], resourceMetadataUrl }),
      (request, response) => mcp(request, response, request.body),
    );

  seen.issuerRequests.length = 0;
  const expire = () => {
    for (const secret of seen.secrets) expired.add(secret);
  };
  return { url, issuer, seen, expire };
}

/** Goes through the provider's own login and consent pages. */
export async function approve(page, name = "ada") {
  const login = page.getByPlaceholder("Enter any login");
  const consent = page.getByRole("button", { name: "Continue" });
  await login.or(consent).waitFor();
  if (await login.isVisible()) {
    await login.fill(name);
    await page.getByPlaceholder("and password").fill("any");
    await page.getByRole("button", { name: "Sign-in" }).click();
  }
  // The window closes itself, perhaps before the click is reported as done.
  await consent.click().catch((error) => {
    if (!page.isClosed()) throw error;
  });
}

/** The same without a browser, up to and including the redirect to the client. */
export async function approveByFetch(address) {
  const cookies = new Map();
  for (let url = address, body; ; ) {
    const headers = { cookie: [...cookies.values()].join("; ") };
    const response = await fetch(url, {
      method: body ? "POST" : "GET",
      body,
      headers,
      redirect: "manual",
    });
    for (const line of response.headers.getSetCookie())
      cookies.set(line.split("=")[0], line.split(";")[0]);
    const prompt = (await response.text()).match(/name="prompt" value="(\w+)"/)?.[1];
    const location = response.headers.get("location");
    if (!prompt && !location) return;
    body =
      prompt && !location
        ? new URLSearchParams({ prompt, login: "ada", password: "any" })
        : undefined;
    url = new URL(location ?? url, url);
  }
}

/** A client that signs with a new key, and that key in PEM. */
export function signingClient(kind = "rsa") {
  const size = kind === "rsa" ? { modulusLength: 2048 } : { namedCurve: "P-256" };
  const { publicKey, privateKey } = generateKeyPairSync(kind, size);
  const jwks = { keys: [{ ...publicKey.export({ format: "jwk" }), kid: kind }] };
  const client = { client_id: kind, token_endpoint_auth_method: "private_key_jwt", jwks };
  return { client, pem: privateKey.export({ format: "pem", type: "pkcs8" }) };
}
