// A link that signs in has its token as its fragment. This moves that into the form, and sends nothing.

import { find } from "./dom.js";

function takeTokenFromLink() {
  const token = location.hash.slice(1);
  if (!token.startsWith("tacho_")) return;
  history.replaceState(null, "", location.pathname + location.search);
  find("#token", HTMLInputElement).value = token;
  find("#by-link", HTMLElement).hidden = false;
  find("#enter", HTMLElement).focus();
}

takeTokenFromLink();
window.addEventListener("hashchange", takeTokenFromLink);
// A browser may keep a page whole for its Back button, and the next person must not find the token there.
window.addEventListener("pagehide", () => {
  find("#token", HTMLInputElement).value = "";
  find("#by-link", HTMLElement).hidden = true;
});
