// Starts the page's wasm, and until it is ready keeps what the user asks of the header's form.

/** @type {{ submitted?: string, configuration?: string }} */
const early = {};
const listening = new AbortController();
const { signal } = listening;

/**
 * Whether pasted text is JSON or TOML, and no command. The wasm asks this too.
 * @param {string} text
 */
function isConfiguration(text) {
  const lines = text.replace(/^\s*\/\*.*?\*\//s, "").split("\n");
  const first = lines.find((line) => !/^\s*(\/\/|#|```|$)/.test(line)) ?? "";
  return /^\s*([{[]|"[^"]*"\s*:|[\w.-]+ = )/.test(first);
}

/** @param {string} id @param {string} text */
const show = (id, text) => document.getElementById(id)?.replaceChildren(text);

/** @param {SubmitEvent} event */
function keepSubmitted(event) {
  event.preventDefault();
  const field = /** @type {HTMLInputElement} */ (document.getElementById("server-field"));
  // A link may fill an empty field, and the user has not agreed to start what it names.
  if (field.value.trim() === "") return field.focus();
  early.submitted = field.value;
  show("connect", "Waiting…");
  show("loading-status", "Loupe will connect as soon as it has loaded.");
}

/** @param {ClipboardEvent} event */
function keepConfiguration(event) {
  const text = event.clipboardData?.getData("text/plain") ?? "";
  if (!isConfiguration(text)) return;
  event.preventDefault();
  early.configuration = text;
  show("loading-status", "Loupe will open the pasted configuration as soon as it has loaded.");
}

/** For src/ui/shell/early_input.rs, which takes over from here. */
function takeEarlyInput() {
  listening.abort();
  return early;
}

/** @param {unknown} error */
function showFailure(error) {
  const notice = document.createElement("p");
  notice.role = "alert";
  notice.className = "notice error";
  notice.textContent = `MCP Loupe could not start. Reload the page to try again. (${error})`;
  document.getElementById("loading")?.replaceChildren(notice);
  show("connect", "Connect");
  document.getElementById("connect")?.setAttribute("disabled", "");
}

addEventListener("submit", keepSubmitted, { signal });
addEventListener("paste", keepConfiguration, { signal });
Object.assign(globalThis, { isConfiguration, takeEarlyInput });

/** @param {HTMLLinkElement} link */
const loaded = (link) =>
  new Promise((resolve, reject) => {
    link.onload = resolve;
    link.onerror = () => reject(new Error(`${link.href} did not load`));
  });

async function start() {
  const styles = /** @type {HTMLTemplateElement} */ (document.getElementById("styles")).content;
  const styled = Promise.all([...styles.querySelectorAll("link")].map(loaded));
  document.head.append(styles);
  const { load } = await import("./load.js");
  await load("loupe-page", styled);
}

// Not sooner: the wasm binds the header, and would slow its first paint. A hidden tab paints nothing.
addEventListener("load", async () => {
  if (!document.hidden) await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  start().catch(showFailure);
});
