// What every page has beyond plain HTML: the print button, menus that close, and the author's name.

import { rememberAuthor } from "./author.js";

/** @param {EventTarget | null} clicked A menu that holds this stays open. */
function closeMenus(clicked) {
  for (const menu of document.querySelectorAll("details.menu[open]")) {
    const clickedInside = clicked instanceof Node && menu.contains(clicked);
    if (!clickedInside) menu.removeAttribute("open");
  }
}

rememberAuthor();
document.getElementById("print")?.addEventListener("click", () => window.print());
document.addEventListener("click", (event) => closeMenus(event.target));
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") closeMenus(null);
});
