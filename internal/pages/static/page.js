// What every page has beyond plain HTML: the print button, menus that close, lists that the keyboard can scroll,
// and the author's name.

import { rememberAuthor } from "./author.js";

/** @param {EventTarget | null} clicked A menu that holds this stays open. */
function closeMenus(clicked) {
  for (const menu of document.querySelectorAll("details.menu[open]")) {
    const clickedInside = clicked instanceof Node && menu.contains(clicked);
    if (!clickedInside) menu.removeAttribute("open");
  }
}

/** Lets the keyboard reach a table that scrolls and has no link of its own. Not every browser does so by itself. */
const overflows = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    const scrolls = target.scrollWidth > target.clientWidth || target.scrollHeight > target.clientHeight;
    if (scrolls && !target.querySelector("a[href], button, input")) target.setAttribute("tabindex", "0");
  }
});

for (const list of document.querySelectorAll(".scroll, .tall, .history")) overflows.observe(list);
// On a phone, a filter that is not in use would fill the first screen.
const phone = window.matchMedia("screen and (max-width: 40rem)");
function foldFilter() {
  document.querySelector(".filter-fold[data-unused]")?.toggleAttribute("open", !phone.matches);
}

foldFilter();
phone.addEventListener("change", foldFilter);
rememberAuthor();
// A browser may keep a page whole for its Back button, and the login may have ended since.
window.addEventListener("pageshow", (event) => {
  if (!event.persisted || !document.querySelector("form.user")) return;
  document.body.hidden = true;
  location.reload();
});
document.getElementById("print")?.addEventListener("click", () => window.print());
document.addEventListener("click", (event) => closeMenus(event.target));
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") closeMenus(null);
});
