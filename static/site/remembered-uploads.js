// @ts-check
// Where each file's upload stands on the server, kept in the browser so that a reload sends nothing twice.
// tus's own store would keep the file's name, which may be a patient's, and searches all of it for each file.

const PREFIX = "upload ";
const KEPT_MS = 7 * 24 * 3600 * 1000; // as long as the server keeps an unused upload

/**
 * The path is there as its 64-bit FNV-1a hash. Web Crypto is missing on a site without HTTPS.
 * @param {string} path
 * @param {File} file
 */
function keyOf(path, file) {
  let hash = 0xcbf29ce484222325n;
  for (const byte of new TextEncoder().encode(path)) hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  return `${PREFIX}${hash.toString(36)} ${file.size} ${file.lastModified}`;
}

/**
 * @param {string} path
 * @param {File} file
 */
export const addressOf = (path, file) => localStorage.getItem(keyOf(path, file))?.split(" ")[1] ?? null;

/**
 * @param {string} path
 * @param {File} file
 * @param {string} address
 */
export function remember(path, file, address) {
  try {
    localStorage.setItem(keyOf(path, file), `${Date.now()} ${address}`);
  } catch {
    // The store is full, so this file would be sent again after a reload.
  }
}

/**
 * @param {string} path
 * @param {File} file
 */
export const forget = (path, file) => localStorage.removeItem(keyOf(path, file));

export function forgetOld() {
  for (const [key, value] of Object.entries(localStorage)) {
    if (key.startsWith(PREFIX) && Date.now() - Number.parseInt(value, 10) > KEPT_MS) localStorage.removeItem(key);
  }
}
