// Calls to the server's API.

export const apiPrefix = "/api/v1";

const noContent = 204;
const conflict = 409;

/** An edit was refused because it would overwrite a change that the user has not seen. */
class ConflictError extends Error {}

/** @param {unknown} error */
export function isConflict(error) {
  return error instanceof ConflictError;
}

/**
 * Calls the API, and returns its JSON. If the call fails, the error has the server's own words.
 * @param {string} path What follows the API's prefix.
 * @param {RequestInit} [request]
 * @returns {Promise<any>}
 */
export async function callAPI(path, request) {
  const response = await fetch(apiPrefix + path, request).catch((cause) => {
    throw new Error("The server cannot be reached.", { cause });
  });
  if (response.status === noContent) return null;
  if (response.ok) return response.json();

  // A proxy's own error page is not JSON.
  const problem = await response.json().catch(() => ({ detail: `The server answered ${response.status}.` }));
  const isUnseenChange = response.status === conflict && problem.errors?.[0]?.location === "query.seen";
  throw isUnseenChange ? new ConflictError(problem.detail) : new Error(problem.detail);
}

/**
 * Returns a request with a JSON body. Fields that are undefined are left out.
 * @param {string} method
 * @param {object} body
 * @returns {RequestInit}
 */
export function jsonRequest(method, body) {
  return { method, headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
}

/**
 * Returns a request that stores a file as plain bytes, whatever type the browser takes it for.
 * @param {File | undefined} file
 * @returns {RequestInit}
 */
export function uploadRequest(file) {
  return { method: "PUT", headers: { "Content-Type": "application/octet-stream" }, body: file };
}
