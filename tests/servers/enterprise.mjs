// oidc-provider with the grants that it lacks, as an identity provider and as the issuer behind it.

import { randomUUID } from "node:crypto";
import { errors } from "oidc-provider";
import { serve } from "../support/index.mjs";
import { makeProvider, startProtected } from "./oauth.mjs";

const JWT_BEARER = "urn:ietf:params:oauth:grant-type:jwt-bearer";
const TOKEN_EXCHANGE = "urn:ietf:params:oauth:grant-type:token-exchange";
const TYPE = "urn:ietf:params:oauth:token-type";

/**
 * `assertions` maps each that the issuer takes to its subject, and `idTokens` does the same at the
 * identity provider. A refusal repeats the assertion, as a careless issuer would.
 */
export async function startEnterprise(t) {
  const [assertions, idTokens] = [new Map(), new Map()];
  const server = await startProtected(t, {
    clients: [
      { client_id: "agent", token_endpoint_auth_method: "none", grant_types: [JWT_BEARER] },
    ],
    extend(provider, aud) {
      const redeem = async (context) => {
        const { client, params } = context.oidc;
        const accountId = assertions.get(params.assertion);
        if (!accountId) throw new errors.InvalidRequest(`unknown: ${params.assertion}`);
        const token = new provider.AccessToken({ accountId, client, aud, scope: params.scope });
        context.body = { access_token: await token.save(), token_type: "Bearer" };
      };
      provider.registerGrantType(JWT_BEARER, redeem, ["assertion", "scope"]);
    },
  });

  let provide;
  const idp = await serve(t, (request, response) => provide(request, response));
  const client = {
    client_id: "loupe",
    client_secret: "the secret at the identity provider",
    application_type: "native",
    redirect_uris: ["http://127.0.0.1/callback"],
    grant_types: ["authorization_code", TOKEN_EXCHANGE],
  };
  const provider = makeProvider(idp, undefined, { clients: [client] });
  const exchange = (context) => {
    const { subject_token, audience, resource } = context.oidc.params;
    if (!idTokens.has(subject_token) || audience !== server.issuer || resource !== server.url) {
      throw new errors.InvalidRequest(`unknown: ${subject_token}`);
    }
    const access_token = `jag.${randomUUID()}.signed`;
    assertions.set(access_token, idTokens.get(subject_token));
    context.body = { access_token, issued_token_type: `${TYPE}:id-jag`, token_type: "N_A" };
  };
  provider.registerGrantType(TOKEN_EXCHANGE, exchange, ["subject_token", "audience", "resource"]);
  provider.use(async (context, next) => {
    await next();
    const token = context.body?.id_token;
    if (token) idTokens.set(token, JSON.parse(Buffer.from(token.split(".")[1], "base64url")).sub);
  });
  provide = provider.callback();
  return { ...server, idp, idpSecret: client.client_secret, assertions, idTokens };
}
