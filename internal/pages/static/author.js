// The name that edits are signed with. The browser remembers it from page to page.

const key = "tacho-author";
const inputs = [...document.querySelectorAll("input[name=author]")].filter((input) => input instanceof HTMLInputElement);

/** Fills the page's fields for the name, and keeps what is typed in them. */
export function rememberAuthor() {
  try {
    for (const input of inputs) {
      input.value ||= localStorage.getItem(key) ?? "";
      input.addEventListener("input", () => localStorage.setItem(key, input.value));
    }
  } catch {
    // With storage turned off, the name is typed on each page.
  }
}

/**
 * Adds the author to an API path, with any other parameters.
 * @param {string} path
 * @param {Record<string, string>} [query]
 */
export function signed(path, query) {
  return `${path}?${new URLSearchParams({ ...query, author: inputs[0]?.value.trim() ?? "" })}`;
}
