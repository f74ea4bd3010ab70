// Calls to the server's API.

export const apiPrefix = "/api/v1";

const noContent = 204;

/**
 * Calls the API, and returns its JSON. If the call fails, the error has the server's own words.
 * @param {string} path What follows the API's prefix.
 * @param {RequestInit} [request]
 * @returns {Promise<any>}
 */
export async function callAPI(path, request) {
  const response = await fetch(apiPrefix + path, request);
  if (response.status === noContent) return null;
  const body = await response.json();
  if (!response.ok) throw new Error(body.detail);
  return body;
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
