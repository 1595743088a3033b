// An official-SDK server behind oidc-provider, both in this process and on loopback.

import { generateKeyPairSync } from "node:crypto";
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

function makeProvider(issuer, resource, { tokenCors, clients, registration }) {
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
    findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    ttl: Object.fromEntries(
      ["AccessToken", "ClientCredentials", "Grant", "Interaction", "RefreshToken", "Session"].map(
        (kind) => [kind, HOUR],
      ),
    ),
    features: {
      registration: { enabled: registration },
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
 */
export async function startProtected(t, options = {}) {
  const { tokenCors = true, clients = [], registration = true, amend = {} } = options;
  const handlers = {};
  const issuer = await serve(t, (request, response) => handlers.issuer(request, response));
  const url = `${await serve(t, (request, response) => handlers.server(request, response))}/mcp`;
  const seen = { grants: [], secrets: [], revocations: 0, issuerRequests: [], authorizations: [] };
  const expired = new Set();

  const provider = makeProvider(issuer, url, { tokenCors, clients, registration });
  provider.use(async (context, next) => {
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
  const resourceMetadataUrl = getOAuthProtectedResourceMetadataUrl(resourceServerUrl);
  const mcp = toNodeHandler(createMcpHandler(notes));
  handlers.server = createMcpExpressApp()
    .use((request, _, next) => {
      seen.authorizations.push(request.headers.authorization);
      next();
    })
    .use(
      cors({
        exposedHeaders: ["Mcp-Session-Id", ...(options.hidesChallenge ? [] : ["WWW-Authenticate"])],
      }),
    )
    .use(mcpAuthMetadataRouter({ oauthMetadata, resourceServerUrl, scopesSupported: [SCOPES[0]] }))
    .all(
      "/mcp",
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
