import { element } from "../report/dom.js";
import { API, call, showError, valuesOf } from "./api.js";
import { Uploader } from "./uploader.js";

const TABLE = /\.(csv|tsv|txt|xlsx?|ods|zip)$/i;
const MOST_OFFERED = 50;

const form = document.getElementById("new-import");
const submit = document.getElementById("submit");
const uploader = new Uploader();
const rank = (path) => (/manifest/i.test(path) ? 0 : path.split("/").length) + (/\.zip$/i.test(path) ? 100 : 0);

uploader.addEventListener("change", () => {
  const tables = [...uploader.files.keys()].filter((path) => TABLE.test(path)).sort((a, b) => rank(a) - rank(b));
  const chosen = form.manifest.value;
  form.manifest.replaceChildren(...tables.slice(0, MOST_OFFERED).map((path) => element("option", { selected: path === chosen }, path)));
  submit.disabled = !uploader.isComplete;
});

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  submit.disabled = true;
  try {
    const { job } = await call("POST", `${API}imports/`, { ...valuesOf(form), uploads: uploader.ids });
    uploader.forget();
    location.assign(`/imports/${job}/`);
  } catch (error) {
    showError(form, error);
    submit.disabled = false;
  }
});
