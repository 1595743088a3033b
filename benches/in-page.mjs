// Functions that are sent into the page, so each stands alone.

/**
 * Waits for an element that matches `css` and whose text includes `text`. Then it may click it, or
 * type `type` into it.
 * @typedef {{ css: string, text?: string, click?: boolean, type?: string }} Step
 * @typedef {{ ms: number, sinceNavigation: number, longestTask: number }} Timing
 */

/**
 * Times some steps, until the frame that shows the last one's element has been painted. The
 * browser reports no task of under 50 ms, so `longestTask` is 0 if all were shorter.
 * @param {Step[]} steps
 * @returns {Promise<Timing>}
 */
export async function timeSteps(steps) {
  /** @type {PerformanceEntry[]} */
  const tasks = [];
  const observer = new PerformanceObserver((list) => tasks.push(...list.getEntries()));
  observer.observe({ type: "longtask" });
  // So that this is a task of the page's, which the observer sees.
  await new Promise((resolve) => setTimeout(resolve));

  const began = performance.now();
  for (const [index, { css, text = "", click, type }] of steps.entries()) {
    const find = () => [...document.querySelectorAll(css)].find((it) => it.textContent?.includes(text));
    // The last step looks only as a frame begins, since that frame then paints what it found.
    let element = index < steps.length - 1 ? find() : undefined;
    while (!element) {
      await new Promise(requestAnimationFrame);
      element = find();
    }
    if (click && element instanceof HTMLElement) element.click();
    if (type !== undefined && element instanceof HTMLInputElement) {
      element.value = type;
      element.dispatchEvent(new Event("input", { bubbles: true }));
    }
  }
  await new Promise((resolve) => {
    const channel = new MessageChannel();
    channel.port1.onmessage = resolve;
    channel.port2.postMessage(null);
  });
  const ended = performance.now();

  // Work that was put off until after the paint still holds the page up.
  await new Promise((resolve) => setTimeout(resolve, 300));
  tasks.push(...observer.takeRecords());
  observer.disconnect();
  const longestTask = Math.max(0, ...tasks.map((task) => task.duration));
  return { ms: ended - began, sinceNavigation: ended, longestTask };
}

/**
 * For some seconds, scrolls a list from end to end or types into a field, and gives the longest
 * time between two frames.
 * @param {{ css: string, type?: string }} action
 * @returns {Promise<number>}
 */
export async function longestFrame({ css, type }) {
  const [frames, framesAKey] = [150, 5];
  const element = /** @type {HTMLInputElement} */ (document.querySelector(css));
  await new Promise(requestAnimationFrame);
  let [longest, last] = [0, performance.now()];
  for (let frame = 0; frame < frames; frame++) {
    if (type === undefined) {
      element.scrollTop = (element.scrollHeight * frame) / frames;
    } else if (frame % framesAKey === 0) {
      element.value = type.slice(0, frame / framesAKey + 1);
      element.dispatchEvent(new Event("input", { bubbles: true }));
    }
    await new Promise(requestAnimationFrame);
    longest = Math.max(longest, performance.now() - last);
    last = performance.now();
  }
  return longest;
}
