// The name that edits are signed with. The browser remembers it from page to page.

const storageKey = "tacho-author";

const inputSelector = "input[name=author]";

/** Returns the page's field for the name, if it has one. */
function findInput() {
  const input = document.querySelector(inputSelector);
  return input instanceof HTMLInputElement ? input : undefined;
}

/** Fills the page's field for the name, and remembers what is typed in it. */
export function rememberAuthor() {
  try {
    const remembered = localStorage.getItem(storageKey) ?? "";
    const input = findInput();
    if (input?.value === "") input.value = remembered;
    document.addEventListener("input", ({ target }) => {
      if (target === findInput()) localStorage.setItem(storageKey, findInput()?.value ?? "");
    });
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
  const author = findInput()?.value.trim() ?? "";
  const query = new URLSearchParams({ ...parameters, author });
  return `${path}?${query}`;
}
