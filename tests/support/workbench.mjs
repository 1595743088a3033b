// Steps in the Tools, Resources and Prompts screens.
import { button, connected, openTab, region, seeText } from "./page.mjs";
import { until } from "./basics.mjs";
import { openLoupe } from "./browser.mjs";

/** Opens a page that is connected to the server that `args` name, with steps bound to it. */
export async function openWorkbench(t, args, options) {
  const { page } = await openLoupe(t, args, options);
  await connected(page);
  const [form, result] = [page.locator("form.request"), region(page, "Result")];
  const question = page.getByRole("dialog");
  const field = (name, scope = form) =>
    scope.getByLabel(name, { exact: true }).and(page.locator("input, textarea, select"));

  /** Finds an item through the filter, since only the rows in view exist. */
  async function pick(name, tab = "Tools") {
    await openTab(page, tab);
    await page.getByRole("searchbox", { name: /^Filter (tool|resource|prompt)s/ }).fill(name);
    const rows = page.getByRole("listbox", { name: tab }).getByRole("option");
    await rows.filter({ hasText: name }).first().click();
  }

  async function fill(values, scope = form) {
    for (const [name, value] of Object.entries(values)) {
      const control = field(name, scope);
      const isDropdown = await control.evaluate((it) => it.matches("select"));
      await (isDropdown ? control.selectOption(value) : control.fill(value));
    }
  }

  /** Presses Run, Read or Get, and waits until the pane shows that request and not an earlier one. */
  async function send() {
    const runs = async () =>
      (await result.getByText("No result yet").count()) > 0
        ? 0
        : Math.max(1, await result.getByLabel("Earlier results").locator("option").count());
    const before = await runs();
    await form.locator("button.primary").click();
    await until(async () => (await runs()) > before, "the request to be sent");
  }

  async function use(name, values = {}, tab = "Tools") {
    await pick(name, tab);
    await fill(values);
    await send();
  }

  const shows = (wanted) => seeText(result, wanted);
  const press = (name, scope = page) => button(scope, name).click();
  return { page, form, result, question, field, pick, fill, send, use, shows, press };
}
