// A user who clicks, types, reloads and goes back at random.

/** What it may type. None names a program or a host, so that only the test's own servers are reached. */
const WORDS = ["", "zq", "12", "-1.5", "文字", "{", '{"a":[1]}', "FOO=bar", "is:error", "tools/list", "tools/call", "${A}", "'", "zq zq"];
const KEYS = ["Enter", "Escape", "Tab", "ArrowDown", "ArrowRight", "End", "Control+k", "]", "2", "5", "7", "?", ",", "Alt+r"];

function generator(seed) {
  let state = seed;
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
}

/** Runs in the page. Picks a control that a pointer could reach, and the less used the likelier. */
function pickControl([chance, used]) {
  const controls = "button, summary, input:not([type=file]), textarea, select, [role=option], [role=treeitem]";
  const found = [...document.querySelectorAll(controls)].flatMap((element) => {
    // The examples name a package and a port that are not the test's.
    if (element.disabled || element.closest(".example")) return [];
    const box = element.getBoundingClientRect();
    const [x, y] = [box.left + box.width / 2, box.top + box.height / 2];
    if (!element.contains(document.elementFromPoint(x, y))) return [];
    const name = element.role === "option" ? "option" : (element.ariaLabel ?? element.textContent.slice(0, 24));
    const key = `${element.tagName} ${name}`.replace(/\d+/g, "");
    return [{ element, x, y, key, weight: 1 / Math.sqrt(1 + (used[key] ?? 0)) }];
  });
  let left = chance * found.reduce((sum, it) => sum + it.weight, 0);
  const chosen = found.find((it) => {
    left -= it.weight;
    return left <= 0;
  });
  if (!chosen) return undefined;
  const { element, x, y, key } = chosen;
  if (element.matches("select")) {
    element.selectedIndex = Math.floor((chance * 1000) % element.length);
    element.dispatchEvent(new Event("change", { bubbles: true }));
    return { key };
  }
  return { x, y, key, takesText: element.matches("textarea, input:not([type=checkbox])"), isField: element.id === "server-field" };
}

/**
 * Takes `steps` steps, and stops at the first of `page.problems`. `servers` is what it may type as
 * a server, `files` what it may open, and `upset` something else that may happen. Gives the
 * controls that it used, with counts.
 */
export async function walk(page, { seed, steps, servers, files, upset }) {
  const random = generator(seed);
  const any = (things) => things[Math.floor(random() * things.length)];
  const [used, trail] = [{}, []];
  const ready = () => page.locator("main").waitFor({ state: "attached" });
  page.on("dialog", (dialog) => dialog.accept());
  page.on("filechooser", (chooser) => chooser.setFiles(any(files)).catch(() => {}));
  // What is closed is freed a minute later, which the walk must get to see.
  await page.addInitScript(() => {
    const { setTimeout } = globalThis;
    globalThis.setTimeout = (work, time) => setTimeout(work, time === 60_000 ? 1_500 : time);
  });
  await page.reload();
  await ready();

  async function useControl() {
    const control = await page.evaluate(pickControl, [random(), used]);
    if (!control) return page.keyboard.press("Escape").then(() => "nothing");
    used[control.key] = (used[control.key] ?? 0) + 1;
    if (control.x === undefined) return control.key;
    await page.mouse.click(control.x, control.y, { clickCount: random() < 0.1 ? 2 : 1 });
    if (!control.takesText) return control.key;
    const text = any(control.isField && random() < 0.8 ? servers : WORDS);
    await page.evaluate(() => document.activeElement.select?.());
    await page.keyboard.insertText(text);
    if (random() < 0.5) await page.keyboard.press("Enter");
    return `${control.key} ← ${text}`;
  }

  async function step(chance) {
    if (chance < 0.004) return page.reload().then(ready).then(() => "reload");
    if (chance < 0.007) return page.goto("about:blank").then(() => page.goBack()).then(ready).then(() => "back");
    if (chance < 0.012 && upset) return upset(random()).then(() => "upset");
    if (chance > 0.1) return useControl();
    const key = any(KEYS);
    // In a text box, a letter could change the address of a server.
    const isTyping = await page.evaluate(() => document.activeElement.matches("input, textarea"));
    if (!(isTyping && key.length === 1)) await page.keyboard.press(key);
    return key;
  }

  for (let count = 0; count < steps; count++) {
    trail.push(await step(random()));
    if (page.problems.length > 0) {
      throw new Error(`seed ${seed}, step ${count}: ${page.problems[0]}\nafter ${trail.slice(-12).join("\n      ")}`);
    }
  }
  return used;
}
