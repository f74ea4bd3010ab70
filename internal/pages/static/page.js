// What every page has beyond plain HTML: the print button, menus that close, and the editor's name.

import { rememberAuthor } from "./author.js";

rememberAuthor();

document.getElementById("print")?.addEventListener("click", () => window.print());

/** @param {EventTarget | null} inside A menu that holds this stays open. */
function closeMenus(inside) {
  for (const menu of document.querySelectorAll("details.menu[open]")) {
    if (!(inside instanceof Node && menu.contains(inside))) menu.removeAttribute("open");
  }
}

document.addEventListener("click", (event) => closeMenus(event.target));
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") closeMenus(null);
});
