// What a form sends for each kind of schema, by the server's own account.
import assert from "node:assert/strict";
import { test } from "node:test";
import { assertAccessible, button, connected, fixture, node, seeText } from "../support/index.mjs";
import { openWorkbench } from "../support/workbench.mjs";

test("forms", async (t) => {
  const bench = await openWorkbench(t, [node, fixture("servers/shapes.mjs")]);
  const { page, form, result, field, pick, fill, send, use, shows, press } = bench;
  const row = (name) => form.locator(`.form-field:has(> .field-head > label:text-is("${name}"))`);
  const editAs = (name) => form.getByRole("tab", { name }).click();
  const json = form.getByLabel("Arguments as JSON");
  async function sends(expected) {
    await send();
    assert.equal((await shows(/got .* end/)).match(/got (.*) end/)[1], expected);
  }

  await t.test("a nullable string is a text field", async () => {
    await pick("nullable");
    await field("note").pressSequentially("abc");
    await sends('{"note":"abc"}');
  });

  await t.test("an enum behind anyOf or $ref is a dropdown", async () => {
    await pick("enums");
    await field("grade").selectOption("b");
    await field("size").selectOption("M");
    await sends('{"grade":"b","size":"M"}');
  });

  await t.test("optional fields are absent when left alone or cleared", async () => {
    await pick("optionals");
    await sends("{}");
    await fill({ word: "x", limit: "3" });
    await sends('{"word":"x","limit":3}');
    await fill({ word: "", limit: "" });
    await sends("{}");
  });

  await t.test("an optional object draws no complaint about its children", async () => {
    await fill({ limit: "many" });
    const warning = await seeText(form.locator(".warnings"), "1 problem");
    assert.doesNotMatch(warning, /street/);
  });

  await t.test("a required string can be empty, null or absent", async () => {
    await pick("required");
    await sends('{"label":""}');
    for (const [state, sent] of [
      ["null", '{"label":null}'],
      ["absent", "{}"],
      ["empty", '{"label":""}'],
    ]) {
      await form.getByLabel("Send as").selectOption(state);
      await sends(sent);
    }
  });

  await t.test("a new row sends the defaults that it shows", async () => {
    await pick("rows");
    for (const [row, sku] of ["A1", "B2"].entries()) {
      await press("Add item");
      await field("sku").nth(row).and(page.locator(":focus")).fill(sku);
    }
    assert.equal(await field("count").last().inputValue(), "1");
    await sends('{"lines":[{"sku":"A1","count":1},{"sku":"B2","count":1}]}');
    await assertAccessible(page);
    await button(form, "Remove").first().click();
    assert.equal(await field("sku").inputValue(), "B2");
    await sends('{"lines":[{"sku":"B2","count":1}]}');
  });

  await t.test("allOf is merged", async () => {
    await pick("merged");
    await fill({ first: "a", second: "2" });
    await sends('{"first":"a","second":2}');
  });

  await t.test("oneOf has a branch picker", async () => {
    await pick("branches");
    await fill({ lives: "9" });
    await sends('{"pet":{"kind":"cat","lives":9}}');
    await form.getByLabel("Variant").selectOption("dog");
    await fill({ tricks: "sit" });
    await sends('{"pet":{"kind":"dog","tricks":"sit"}}');
  });

  await t.test("a schema that contains itself expands on demand", async () => {
    await pick("recursive");
    await press("Fill in");
    await press("Fill in");
    await field("label").nth(2).fill("deep");
    await sends('{"next":{"next":{"label":"deep"}}}');
  });

  await t.test("numbers keep what was typed, in the request and in the result", async () => {
    await pick("numbers");
    await field("ratio").pressSequentially("1.5");
    await field("id").pressSequentially("9007199254740993");
    await sends('{"ratio":1.5,"id":9007199254740993}');
    await seeText(result.getByLabel("Structured content"), "id: 9007199254740993");
  });

  await t.test("the form, the JSON and the preview stay in step", async () => {
    await editAs("JSON");
    assert.match(await json.inputValue(), /"id": 9007199254740993/);
    await json.fill('{"ratio": 2, "extra": [true]}');
    await editAs("Form");
    assert.equal(await field("ratio").inputValue(), "2");
    await press("Preview");
    const preview = JSON.parse(await form.getByLabel("The request").innerText());
    await sends('{"ratio":2,"extra":[true]}');
    await result.getByRole("tab", { name: "Raw" }).click();
    const response = JSON.parse(await result.getByLabel("The response").innerText());
    await result.getByRole("tab", { name: "Rendered" }).click();
    assert.equal(preview.id, response.id);
    assert.deepEqual(preview.params.arguments, response.result.structuredContent);
  });

  await t.test("broken JSON is located, and the old value is not sent", async () => {
    await editAs("JSON");
    await json.fill('{"a":2,}');
    await seeText(form, "Line 1, column 8: trailing comma");
    await press("Run");
    await json.fill('{"a":3}');
    await sends('{"a":3}');
    assert.equal(await result.getByLabel("Earlier results").locator("option").count(), 3);
    await editAs("Form");
  });

  await t.test("a value that fails the schema is flagged at its field, and can be sent", async () => {
    await press("Clear");
    await fill({ age: "-1" });
    await seeText(row("age"), /less than the minimum/);
    assert.equal(await field("age").getAttribute("aria-invalid"), "true");
    await sends('{"age":-1}');
  });

  await t.test("an earlier result can be looked at again", async () => {
    await result.getByLabel("Earlier results").selectOption({ index: 1 });
    await shows('got {"a":3} end');
  });

  await t.test("formats are checked, and a map takes any key", async () => {
    await pick("formats");
    await fill({ day: "tomorrow" });
    await seeText(row("day"), /not a "date"/);
    await press("Fill in");
    await form.getByLabel("New member").fill("a/b~");
    await press("Add member");
    await fill({ "a/b~": "7", day: "2030-01-31" });
    await sends('{"day":"2030-01-31","labels":{"a/b~":7}}');
  });

  await t.test("a schema that explodes is not checked, and the tool still runs", async () => {
    await pick("explodes");
    await fill({ word: "boom" });
    await seeText(form, "Not checked: the schema takes too much work");
    await sends('{"word":"boom"}');
  });

  await t.test("tools that share a name are all listed, marked and shown", async () => {
    await pick("twin");
    const twins = page.getByRole("option", { name: /twin\s*duplicate/ });
    assert.equal(await twins.count(), 2);
    await seeText(form, "The elder");
    await twins.last().click();
    await seeText(form, "The younger");
  });

  await t.test("a tool without a schema says so, and runs", async () => {
    await pick("schemaless");
    await seeText(form, "no inputSchema");
    await sends("{}");
  });

  await t.test("templates are expanded as RFC 6570 has it, and any URI can be typed", async () => {
    await use("x://e/", { topic: "a/b" }, "Resources");
    await shows("read x://e/a%2Fb end");
    await use("x://m/", { id: "7" }, "Resources");
    await shows("read x://m/7 end");
    await press("Type an address…");
    await fill({ URI: "x://anything" });
    await field("URI").press("Enter");
    await shows("read x://anything end");
  });

  await t.test("values survive another tool, a restart and a reload", async () => {
    await pick("nullable");
    await press("Disconnect");
    await press("Connect");
    await connected(page);
    await sends('{"note":"abc"}');
    await page.reload();
    await connected(page);
    await sends('{"note":"abc"}');
  });
});
