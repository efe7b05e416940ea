// The pages act through the API, so it can do all that they can.
import { element } from "../report/dom.js";
import { explain } from "./field-errors.js";

export const API = "/api/v1/";
export const csrfHeaders = () => ({ "X-CSRFToken": document.querySelector("meta[name=csrf-token]")?.content ?? "" });

export const reach = (url, options) =>
  fetch(url, options).catch(() => Promise.reject(new Error("The server cannot be reached. Check the connection, and try again.")));

/** Gives the answer's JSON, or throws an Error with the API's `message` and `code`. Puts the API's question to the user. */
export async function call(method, url, body, headers = {}) {
  const response = await reach(url, {
    method,
    headers: { "Content-Type": "application/json", ...csrfHeaders(), ...headers },
    body: body && JSON.stringify(body),
  });
  const answer = await response.json().catch(() => ({}));
  if (answer.code === "needs_confirmation") {
    if (!confirm(answer.message)) throw new Error("Nothing was changed.");
    return call(method, url, { ...body, ask_first: false }, headers);
  }
  if (response.status === 401) throw new Error("You were signed out. Sign in again in another tab, then reload this page.");
  if (!response.ok) throw Object.assign(new Error(answer.message ?? `The server answered ${response.status}.`), answer);
  return answer;
}

/** A name with a dot nests, and one that ends in [] makes a list. */
export function valuesOf(form) {
  const values = {};
  for (const field of form.elements) {
    if (!field.name || field.matches(":disabled") || (field.type === "radio" && !field.checked)) continue;
    const value = field.type === "checkbox" ? field.checked : field.value;
    const [name, inner] = field.name.split(".");
    if (inner) (values[name] ??= {})[inner] = value;
    else if (name.endsWith("[]")) (values[name.slice(0, -2)] ??= []).push(value);
    else values[name] = value;
  }
  return values;
}

/** With no error, clears the last one. One about a parameter also stands beside its field. */
export function showError(parent, error) {
  parent.querySelector(":scope > .form-error")?.remove();
  const message = explain(parent.closest("form"), error);
  if (error) parent.append(element("p", { class: "notice error form-error", role: "alert" }, message));
}

let toastTimer;
export function toast(message) {
  const notice = Object.assign(document.getElementById("toast"), { textContent: message, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (notice.hidden = true), 12000);
}

/** Waits for a short job, and gives it once it has succeeded. */
export async function finished(id) {
  let job = await call("GET", `${API}jobs/${id}/`);
  while (!job.finished_at && !job.lacks_worker) job = await call("GET", `${API}jobs/${id}/?wait=5`);
  if (job.state === "succeeded") return job;
  throw Object.assign(new Error("No worker is running, so the files cannot be looked at yet."), job.error);
}
