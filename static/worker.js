import { load } from "./load.js";

/** @type {unknown[]} Jobs that arrive before the program listens for them. */
const early = [];
const keep = (/** @type {MessageEvent} */ event) => early.push(event.data);
addEventListener("message", keep);

load("loupe-worker")
  .then(() => {
    removeEventListener("message", keep);
    for (const data of early.splice(0)) dispatchEvent(new MessageEvent("message", { data }));
  })
  .catch(reportError);
