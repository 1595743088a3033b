// What an audit sends, by the server's own record, and what it makes of a server that breaks down.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { audit, patient, planted, recorded } from "../servers/planted/support.mjs";

for (const era of [[], ["--modern"]]) {
  describe(era.length ? "modern" : "legacy", { concurrency: 3 }, () => {
    // drop_order then claims to be read-only.
    const start = (t) => recorded(t, ["annotation-conflict"], ...era);

    test("by default no tool is called", async (t) => {
      const { command, received } = start(t);
      await audit(command, ...patient);
      assert.deepEqual(received("tools/call"), []);
      assert.deepEqual(
        received("resources/read").map((params) => params.uri),
        ["depot://hours", "depot://orders/A-1", "ui://depot/note", "loupe-audit://missing/no-such-resource"],
      );
      assert.equal(received("prompts/get").length, 2);
    });

    test("--lists-only reads and renders nothing", async (t) => {
      const { command, received } = start(t);
      await audit(command, "--lists-only", ...patient);
      const methods = ["tools/call", "resources/read", "prompts/get", "completion/complete"];
      assert.deepEqual(methods.flatMap(received), []);
      assert.equal(received("tools/list").filter((it) => it?.cursor === "2").length, 2, "each page twice");
    });

    test("--call-read-only spares the unmarked, the doubtful and the open-world", async (t) => {
      const { command, called } = start(t);
      const report = await audit(command, "--call-read-only", ...patient);
      assert.deepEqual(called(), ["get_order"]);
      assert.match(report.leftOut.join(" "), /drop_order was not called.*track_parcel was not/);
    });

    test("--call adds one tool, once, with the arguments given", async (t) => {
      const { command, received } = start(t);
      await audit(command, "--call", 'note_order={"id":"B-2"}', ...patient);
      const calls = received("tools/call").map((params) => [params.name, params.arguments]);
      assert.deepEqual(calls, [["note_order", { id: "B-2" }]]);
    });
  });
}

describe("a server that breaks down in mid-audit still gets a report", { concurrency: 3 }, () => {
  const causes = { exit: /exited with code 3/, hang: /no longer answers/, flood: /no longer answers/ };
  for (const [breakdown, cause] of Object.entries(causes)) {
    test(breakdown, async () => {
      const report = await audit(planted(["hidden-text", breakdown]), "--timeout", "3");
      const outcome = (rule) => report.checks.find((check) => check.rule === rule).outcome;
      assert.equal(report.code, 6);
      assert.match(report.leftOut[0], cause);
      assert.deepEqual(
        ["hidden-text", "tool-name", "no-response", "prompt-role", "unknown-method"].map(outcome),
        ["failed", "passed", "failed", "not checked", "not checked"],
      );
      assert.equal(outcome("stdout-pollution"), breakdown === "flood" ? "failed" : "not checked");
    });
  }
});
