// Steps in the page, by the accessible names that users and their tools rely on.
import { until } from "./basics.mjs";

/** Holds nothing until the wasm has taken over the header, which is in the HTML from the start. */
export const started = (page) => page.locator("body:not(:has(#loading))");

export const button = (scope, name) =>
  ("goto" in scope ? started(scope) : scope).getByRole("button", { name, exact: true });
export const region = (page, name) => page.getByRole("region", { name, exact: true });
export const serverField = (page) => started(page).getByLabel("Server URL or command", { exact: true });

/** A command as a user would type it. */
export const commandLine = (argv) =>
  argv.map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word}'`)).join(" ");

/** Types a URL or a command (text or argv) and presses Connect, without waiting for the outcome. */
export async function connect(page, server) {
  await serverField(page).fill(Array.isArray(server) ? commandLine(server) : server);
  await button(page, "Connect").click();
}

/** Waits until the header shows a negotiated protocol version, and gives the status's text. */
export const connected = (page) =>
  seeText(page.locator(".status[role=status]"), /20\d\d-\d\d-\d\d/);

export const openTab = (page, name) =>
  page
    .getByRole("tab", { name: new RegExp(`^${name}`) })
    .first()
    .click();

/** Selects the first list item whose text includes `name`. */
export const choose = (page, name) =>
  page.locator("[role=option]:visible").filter({ hasText: name }).first().click();

/** Waits until a page or a locator shows this text or pattern, and gives all its text. */
export function seeText(scope, wanted) {
  const locator = "goto" in scope ? scope.locator("body") : scope;
  let text = "";
  const shows = async () => {
    // A page that is reloading shows nothing yet.
    text = (await locator.allInnerTexts().catch(() => [])).join("\n");
    return (typeof wanted === "string" ? text.includes(wanted) : wanted.test(text)) && text;
  };
  return until(shows, () => `${wanted} in ${locator}, which shows:\n${text.slice(0, 3000)}`);
}
