// The buttons that copy a new token or its link.

import { find } from "./dom.js";

/** @param {HTMLInputElement | HTMLTextAreaElement} field */
async function copy(field) {
  const status = find("#copied", HTMLElement);
  field.select();
  try {
    await navigator.clipboard.writeText(field.value);
    status.textContent = "Copied.";
  } catch {
    // A page that came without TLS has no clipboard.
    status.textContent = "It is selected. Copy it with your keyboard or your browser’s menu.";
  }
}

for (const button of document.querySelectorAll("button[data-copies]")) {
  const field = document.getElementById(button.getAttribute("data-copies") ?? "");
  if (field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement) {
    button.removeAttribute("hidden");
    button.addEventListener("click", () => copy(field));
  }
}

// A browser may keep a page whole for its Back button, and a secret is shown only once.
window.addEventListener("pagehide", () => document.getElementById("made")?.remove());

// Reloading the answer to a form then shows the list, and does not make another token.
history.replaceState(null, "", `/tokens${location.search}`);
