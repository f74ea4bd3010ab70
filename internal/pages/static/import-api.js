// Calls to the API's import, one at a time.

import { apiPrefix } from "./api.js";

/**
 * @typedef {object} FileColumn
 * @property {number} position
 * @property {string} title
 * @property {string} read_as
 * @property {string} unit
 * @property {boolean} assumed
 * @property {number} scale
 * @property {number} offset
 * @property {number | null} low
 * @property {number | null} high
 * @property {string} example
 */

/**
 * How a file is read.
 * @typedef {object} Reading
 * @property {FileColumn[]} columns
 * @property {string[]} mapped
 * @property {string[]} warnings
 * @property {string} profile
 */

/**
 * @typedef {object} Drive
 * @property {string} id
 * @property {string} [status]
 * @property {number | null} score
 * @property {string} verdict
 * @property {boolean} existed
 * @property {string} driver
 * @property {string} scenario
 * @property {string} started_at
 * @property {boolean} file_has_start
 * @property {number} rows
 * @property {number} duration_s
 * @property {boolean} uneven
 */

/** @typedef {Reading & Drive} Accepted */
/** @typedef {Reading & {detail: string, further: string[], profile_works: boolean}} Refused */

const unauthorized = 401;

/** @type {Promise<unknown>} */
let lastCall = Promise.resolve();

/** Waits until the calls so far have ended, and their callers have had the answers. */
export async function callsEnded() {
  await lastCall;
}

/**
 * Posts a file once the earlier calls have ended. A failure that is not the file's own is thrown.
 * @param {File} file
 * @param {URLSearchParams} parameters They include the file's name.
 * @param {AbortSignal} [signal]
 * @returns {Promise<Accepted | Refused>}
 */
export function postFile(file, parameters, signal) {
  const call = lastCall.then(() => post(file, parameters, signal));
  lastCall = call.catch(() => {});
  return call;
}

/**
 * @param {File} file
 * @param {URLSearchParams} parameters
 * @param {AbortSignal} [signal]
 * @returns {Promise<Accepted | Refused>}
 */
async function post(file, parameters, signal) {
  const query = new URLSearchParams(parameters);
  query.set("modified", new Date(file.lastModified).toISOString());
  query.set("timezone", Intl.DateTimeFormat().resolvedOptions().timeZone ?? "");
  const request = { method: "POST", headers: { "Content-Type": "application/octet-stream" }, body: file, signal };

  const response = await fetch(`${apiPrefix}/sessions?${query}`, request).catch(() => {
    throw new Error("The server is out of reach, or the file has changed since you chose it.");
  });
  if (response.status === unauthorized) throw new Error("Your login has ended. Log in again in another tab.");
  const body = await response.json().catch(() => {
    throw new Error(`The server, or a proxy before it, answered with the status ${response.status}.`);
  });
  if (!response.ok && !body.columns) throw new Error(body.detail);
  return body;
}
