// Every screen at the widths of a phone, a tablet and a desktop.
import assert from "node:assert/strict";
import { test } from "node:test";
import { lock } from "../servers/desk-support.mjs";
import { startShop } from "../servers/shop-support.mjs";
import { button, openPage, openTab, region, screenshot, seeText, serveSite, until } from "../support/index.mjs";

async function assertInView(locator) {
  const { width, height } = locator.page().viewportSize();
  await until(async () => {
    const box = await locator.boundingBox();
    return box && box.x >= 0 && box.x + box.width <= width && box.y >= 0 && box.y < height;
  }, `${locator} to be in view`);
}

/** The buttons and fields that stick out at the side, where nothing scrolls to them. */
const cutOff = (page) =>
  page.evaluate(() => {
    const scrolls = (it) => it && (getComputedStyle(it).overflowX === "auto" || scrolls(it.parentElement));
    const isOut = (it) => it.checkVisibility() && it.getBoundingClientRect().right > innerWidth + 1 && !scrolls(it.parentElement);
    return [...document.querySelectorAll("button, input, select, textarea")].filter(isOut).map((it) => it.outerHTML);
  });

test("a teammate with a phone opens a link and reads a result", async (t) => {
  const shop = await startShop(t, "modern");
  const link = `${await serveSite(t)}?serverUrl=${shop.url}&tab=tools&tool=get_stock`;
  const page = await openPage(t, link, { viewport: { width: 390, height: 760 }, isMobile: true, hasTouch: true });
  await assertInView(button(page, "Connect"));
  await button(page, "Connect").tap();
  await seeText(page.locator(".status"), "shop 1.0.0");
  await assertInView(lock(page));
  await button(page, "Run").tap();
  await assertInView(region(page, "Result").getByText("get_stock ran in release 1"));
  await screenshot(page, "phone result");
});

test("no screen cuts off a control at 390, 800 or 1440 px", async (t) => {
  const page = await openPage(t, await serveSite(t));
  const look = async (name) => {
    for (const width of [390, 800, 1440]) {
      await page.setViewportSize({ width, height: 800 });
      if (process.env.LOUPE_SCREENSHOTS) await screenshot(page, `${name} ${width}`);
      assert.deepEqual(await cutOff(page), [], `${name} at ${width}`);
    }
  };
  await button(page, "Try a flawed one").waitFor();
  await look("start");
  await button(page, "Try a flawed one").click();
  await button(page, "Run audit").click();
  await seeText(region(page, "Verdict"), "Fail");
  for (const view of ["Checks", "Tried", "Hosts", "Token cost", "Baseline", "Options", "Overview", "Logs", "Compose"]) {
    await openTab(page, view);
    await look(view);
  }
  for (const tab of ["Tools", "Resources", "Prompts"]) {
    await openTab(page, tab);
    await page.getByRole("listbox", { name: tab }).getByRole("option").first().click();
    await page.locator("form.request button.primary").click();
    await look(tab);
  }
  await button(region(page, "Result"), "Frame").click();
  await look("frame");
  await button(region(page, "Result"), "Save as test").click();
  await seeText(page.getByRole("dialog"), /Called again|no second answer/);
  await look("save as test");
  await button(page, "Save test").click();
  await openTab(page, "Tests");
  await button(page, "Run tests").click();
  await seeText(region(page, "Verdict"), "Pass");
  await look("Tests");
  await button(page, "Settings").click();
  await look("settings");
});
