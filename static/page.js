import { load } from "./load.js";

load("loupe-page").catch((/** @type {unknown} */ error) => {
  const notice = document.createElement("p");
  notice.role = "alert";
  notice.style.padding = "2em";
  notice.textContent = `MCP Loupe could not start. Reload the page to try again. (${error})`;
  document.body.prepend(notice);
});
