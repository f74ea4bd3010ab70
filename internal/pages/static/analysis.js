// What the Scenario page and the Find page have beyond plain HTML: a study from a file, and links from the map to its list.

import { find } from "./dom.js";

const maxStudyKiB = 64;

const picker = find("#study-file", HTMLInputElement);
const study = find("#study", HTMLTextAreaElement);
const mistake = find("#study-mistake", HTMLElement);

/** Puts the chosen file in the study's field, and applies it. */
async function readStudy() {
  const file = picker.files?.[0];
  if (!file) return;
  if (file.size > maxStudyKiB * 1024) {
    mistake.textContent = `${file.name} is over the limit of ${maxStudyKiB} KiB`;
    return;
  }
  try {
    study.value = await file.text();
    study.form?.requestSubmit();
  } catch {
    mistake.textContent = `${file.name} cannot be read`;
  }
}

/**
 * A study travels in the address, so a very long one would be refused with no word of why.
 * @param {SubmitEvent} event
 */
function refuseLongStudy(event) {
  if (new Blob([study.value]).size <= maxStudyKiB * 1024) return;
  event.preventDefault();
  mistake.textContent = `it is over the limit of ${maxStudyKiB} KiB`;
  study.closest("details")?.setAttribute("open", "");
  study.focus();
}

/** Opens the list of moments of the cluster that the address names. */
function openCluster() {
  const cluster = document.getElementById(location.hash.slice(1));
  if (!(cluster instanceof HTMLDetailsElement)) return;
  cluster.open = true;
  cluster.querySelector("summary")?.focus();
}

/**
 * Goes to a cluster without scrolling the map away, as following the link would.
 * @param {MouseEvent} event
 */
function chooseCluster(event) {
  const address = event.target instanceof Element && event.target.closest("a[href^='#cluster-']")?.getAttribute("href");
  if (!address) return;
  event.preventDefault();
  for (const other of document.querySelectorAll("#clusters details")) other.removeAttribute("open");
  history.replaceState(null, "", address);
  openCluster();
  document.querySelector(address)?.scrollIntoView({ block: "nearest" });
}

picker.addEventListener("change", readStudy);
study.form?.addEventListener("submit", refuseLongStudy);
document.addEventListener("click", chooseCluster);
openCluster();
