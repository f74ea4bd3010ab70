// The name that edits are signed with. The browser remembers it from page to page.

const storageKey = "tacho-author";

/** @type {NodeListOf<HTMLInputElement>} */
const inputs = document.querySelectorAll("input[name=author]");

/** Fills the page's fields for the name, and remembers what is typed in them. */
export function rememberAuthor() {
  try {
    for (const input of inputs) {
      if (input.value === "") input.value = localStorage.getItem(storageKey) ?? "";
      input.addEventListener("input", () => localStorage.setItem(storageKey, input.value));
    }
  } catch {
    // With storage turned off, the name is typed on each page.
  }
}

/**
 * Adds a query to an API path, with the author and any other parameters.
 * @param {string} path
 * @param {Record<string, string>} [parameters]
 */
export function withAuthor(path, parameters) {
  const author = inputs[0]?.value.trim() ?? "";
  const query = new URLSearchParams({ ...parameters, author });
  return `${path}?${query}`;
}
