// @ts-check
// The form that gives a study its plate map.
import { call, csrfHeaders, finished, showError } from "./api.js";

const form = /** @type {HTMLFormElement} */ (document.getElementById("plate-map"));
const button = /** @type {HTMLButtonElement} */ (form.querySelector("button"));

/**
 * Gives the upload's id.
 * @param {File} file
 * @returns {Promise<string>}
 */
function upload(file) {
  return new Promise((resolve, reject) => {
    const sending = new /** @type {any} */ (window).tus.Upload(file, {
      endpoint: form.dataset.uploads,
      headers: csrfHeaders(),
      metadata: { filename: file.name },
      storeFingerprintForResuming: false,
      onSuccess: () => resolve(sending.url.split("/").at(-2)),
      onError: () => reject(new Error("The file could not be sent. Try again.")),
    });
    sending.start();
  });
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  button.disabled = true;
  try {
    const { job } = await call("POST", form.action, { upload: await upload(form.file.files[0]) });
    await finished(job);
    location.assign(location.pathname);
  } catch (error) {
    showError(form, error);
    button.disabled = false;
  }
});
