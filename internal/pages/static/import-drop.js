// The files that are dropped on the page, with those in any folders among them.

/**
 * A file, with its path from the folder that was dropped. A profile's path can take fields from that.
 * @typedef {{file: File, path: string}} ChosenFile
 */

/** Each file gets a card and a request, so a folder that was dropped by mistake must not be read whole. */
const maxFilesInFolders = 500;

/**
 * @param {File} file
 * @returns {ChosenFile}
 */
export function withoutFolder(file) {
  return { file, path: file.name };
}

/**
 * Must be called while the drop's event is handled, since the browser then forgets its items.
 * @param {DataTransfer} transfer
 * @returns {Promise<ChosenFile[]>}
 */
export async function droppedFiles(transfer) {
  /** @type {ChosenFile[]} */
  const loose = [];
  /** @type {FileSystemEntry[]} */
  const folders = [];
  for (const item of transfer.items) {
    const entry = item.webkitGetAsEntry();
    const file = item.getAsFile();
    if (entry?.isDirectory) folders.push(entry);
    else if (file) loose.push(withoutFolder(file));
  }

  /** @type {ChosenFile[]} */
  const found = [];
  for (const folder of folders) await addEntry(folder, found);
  if (folders.length > 0 && loose.length + found.length === 0) throw new Error("The folder has no files.");
  found.sort((a, b) => a.path.localeCompare(b.path, "en", { numeric: true }));
  return [...loose, ...found];
}

/**
 * Adds a file, or all that is in a folder and is not hidden.
 * @param {FileSystemEntry} entry
 * @param {ChosenFile[]} found
 */
async function addEntry(entry, found) {
  if (entry.isFile) {
    if (found.length === maxFilesInFolders) {
      throw new Error(`There are over ${maxFilesInFolders} files in there. Drop fewer, or use tacho send.`);
    }
    /** @type {File} */
    const file = await new Promise((resolve, reject) =>
      /** @type {FileSystemFileEntry} */ (entry).file(resolve, reject),
    );
    found.push({ file, path: entry.fullPath.replace(/^\//, "") });
    return;
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  for (;;) {
    /** @type {FileSystemEntry[]} A reader gives some entries at a time, and none at the end. */
    const entries = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (entries.length === 0) return;
    for (const inner of entries) {
      if (!inner.name.startsWith(".")) await addEntry(inner, found);
    }
  }
}
