// The answers, for the canned server, that tests/fixtures/snapshots/format-1-masked.json was taken of.

/** @param {{ scopes?: string[], issues?: number[] }} release */
export function scopes({ scopes = ["token:read_all", "token:revoke_all", "admin"], issues = [101, 102] } = {}) {
  const description = "As of 2024-01-02T03:04:05Z, such as 9b1deb4d-3b7d-4bad-9bdd-2b0d7b3dcb6d.";
  const inputSchema = { type: "object", properties: { scope: { type: "string", enum: scopes, description } } };
  const resources = issues.map((number) => ({ uri: `jira://issue?key=PROJ-${number}`, name: "issue", mimeType: "text/plain" }));
  return {
    initialize: { protocolVersion: "2025-11-25", serverInfo: { name: "scopes", version: "1" }, capabilities: { tools: {}, resources: {} } },
    "tools/list": { tools: [{ name: "search_repositories", description: "Searches repositories, as postgres://user:password@host.", inputSchema }] },
    "resources/list": { resources },
    "resources/templates/list": { resourceTemplates: [] },
    "resources/read": { contents: [{ uri: "jira://issue", mimeType: "text/plain", text: "An issue." }] },
  };
}
