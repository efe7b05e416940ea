// @ts-check
// The form by which a sample that failed gets other files.
import { call, showError } from "./api.js";
import { Uploader } from "./uploader.js";

const form = /** @type {HTMLFormElement} */ (document.getElementById("replace"));
const submit = /** @type {HTMLButtonElement} */ (document.getElementById("submit"));
const uploader = new Uploader();

uploader.addEventListener("change", () => {
  submit.disabled = !uploader.isComplete;
});

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  submit.disabled = true;
  try {
    await call("POST", form.action, { uploads: uploader.ids });
    uploader.forget();
    location.reload();
  } catch (error) {
    showError(form, error);
    submit.disabled = false;
  }
});
