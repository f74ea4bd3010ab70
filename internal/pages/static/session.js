// The session page's forms that go through the API: undo, redo and attachments.

import { signed } from "./author.js";
import { api, fieldsOf, find, json, tell } from "./dom.js";

const session = `/sessions/${find("[data-session]", HTMLElement).dataset.session}`;

/**
 * @param {HTMLFormElement} form
 * @param {string} action The value of the button that was pressed.
 */
function submit(form, action) {
  if (form.dataset.api === "journal") return api(signed(`${session}/journal/${action}`), { method: "POST" });
  const text = fieldsOf(form);
  const path = `${session}/attachments/${encodeURIComponent(form.dataset.name ?? text("name"))}`;
  const offset = text("offset");
  if (action === "remove") return api(signed(path), { method: "DELETE" });
  if (action === "link")
    return api(signed(path, { uri: text("uri"), ...(text("replay") && { replay: "true", offset }) }), { method: "PUT" });
  if (action === "save") {
    const name = text("name") === form.dataset.name ? undefined : text("name");
    return api(signed(path), json("PATCH", { name, offset_s: offset ? Number(offset) : undefined }));
  }
  const body = find("[type=file]", HTMLInputElement, form).files?.[0];
  return api(signed(path, { file: body?.name ?? "" }), { method: "PUT", headers: { "Content-Type": "application/octet-stream" }, body });
}

for (const form of document.querySelectorAll("form[data-api]")) {
  if (!(form instanceof HTMLFormElement)) continue;
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const status = find("[role=status]", HTMLElement, form.closest("section") ?? document);
    tell(status, "Saving…");
    try {
      await submit(form, event.submitter?.getAttribute("value") ?? "");
      location.reload();
    } catch (error) {
      tell(status, error);
    }
  });
}

// A chosen file suggests the attachment's name.
const upload = find("#upload", HTMLFormElement);
const picker = find("[type=file]", HTMLInputElement, upload);
picker.addEventListener("change", () => {
  const words = picker.files?.[0]?.name.toLowerCase().match(/[a-z0-9]+/g) ?? [];
  find("[name=name]", HTMLInputElement, upload).value ||= words.join("-").slice(0, 64);
});
