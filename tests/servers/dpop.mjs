// A resource server's side of DPoP (RFC 9449), for the tokens that oidc-provider has bound.

import { hash, verify } from "node:crypto";

const digest = (text) => hash("sha256", text, "base64url");
const decode = (part) => JSON.parse(Buffer.from(part, "base64url"));

/** Hands a proven token on as a bearer token, since the SDK's guard knows no other scheme. */
export function requireProofs({ provider, url, seen, expired, dpop }) {
  let served = 0;
  return async (request, response, next) => {
    const refuse = (error) =>
      response
        .status(401)
        .set("WWW-Authenticate", `DPoP algs="ES256"${error ? `, error="${error}"` : ""}`)
        .end();
    const [scheme, token] = request.headers.authorization?.split(" ") ?? [];
    const proof = request.headers.dpop;
    if (scheme !== "DPoP" || !proof) return dpop === "optional" ? next() : refuse();
    const [header, claims, signature] = proof.split(".");
    const [{ typ, jwk }, { jti, htm, htu, ath, nonce }] = [decode(header), decode(claims)];
    const found =
      (await provider.AccessToken.find(token)) ?? (await provider.ClientCredentials.find(token));
    const key = { key: jwk, format: "jwk", dsaEncoding: "ieee-p1363" };
    const isRight =
      verify(
        "sha256",
        Buffer.from(`${header}.${claims}`),
        key,
        Buffer.from(signature, "base64url"),
      ) &&
      found?.jkt === digest(JSON.stringify(jwk, ["crv", "kty", "x", "y"])) &&
      [typ, htm, htu, ath].join() === ["dpop+jwt", request.method, url, digest(token)].join() &&
      !seen.proofs.some((earlier) => earlier.jti === jti);
    seen.proofs.push({ proof, jti, isRight });
    if (!isRight) return refuse("invalid_dpop_proof");
    if (expired.has(token)) return refuse("invalid_token");
    // It changes without notice, so that requests of every kind are sent again.
    const current = `nonce-${Math.floor(served / 2)}`;
    if (dpop === "nonce" && nonce !== current) {
      response.set("DPoP-Nonce", current);
      return refuse("use_dpop_nonce");
    }
    served += 1;
    request.headers.authorization = `Bearer ${token}`;
    next();
  };
}
