// Steps in the Model tab.
import { button, openTab, region, seeText } from "../support/index.mjs";

export function modelSteps(page) {
  const [chat, field] = [region(page, "Conversation"), page.getByLabel("Message to the model")];
  const setting = (name) => page.getByRole("form", { name: "Model settings" }).getByLabel(name);

  async function name({ url }, { api = "openai", key, model = "m1" } = {}) {
    await openTab(page, "Model");
    await setting("Base URL").fill(url);
    await page.getByRole("combobox", { name: "API" }).selectOption(api);
    await setting("Model name").fill(model);
    if (key) await setting("API key").fill(key);
    await button(page, "Use this model").click();
  }

  async function say(text, wanted) {
    await field.fill(text);
    await field.press("Enter");
    if (wanted) await seeText(chat, wanted);
  }
  const idle = () => button(page, "Stop").waitFor({ state: "hidden" });
  return { chat, field, setting, name, say, idle, callOf: (tool) => region(page, `Call of ${tool}`) };
}
