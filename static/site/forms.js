// Forms with data-api are sent to the API. Afterwards the page reloads, or goes to data-then, in which
// {name} stands for a value of the answer. data-reveal names a secret of the answer to show first, and
// data-done is a confirmation to show afterwards. With data-edits, only what the user changed is sent.
// data-ask names a flag that the API may ask for; the form is sent again with it if the user agrees.
import { element } from "../report/dom.js";
import { call, showError, valuesOf } from "./api.js";

const CARRIED = `carried over ${location.pathname}`;
const apiForms = () => [...document.querySelectorAll("form[data-api]")];
const nameOf = (form) => `${form.dataset.method} ${form.dataset.api}`;
const editedFields = (form) => [...form.querySelectorAll("input[type=text], input:not([type]), textarea")].filter((field) => field.value !== field.defaultValue);

document.addEventListener("submit", async (event) => {
  const form = event.target;
  const { api, method = "POST", confirm: question, reveal, then, ask } = form.dataset;
  if (!api) return;
  event.preventDefault();
  if (question && !confirm(question)) return;
  const button = form.querySelector("button");
  button.disabled = true;
  try {
    const body = "edits" in form.dataset ? editsOf(form) : valuesOf(form);
    const answer = await call(method, api, body).catch((error) => {
      if (!(error.choices?.[ask] && confirm(error.message))) throw error;
      return call(method, api, { ...body, [ask]: true });
    });
    if (answer[reveal]) await showOnce(answer[reveal], answer.is_invited, answer.invitation_error);
    if (then) return location.assign(then.replace(/\{(\w+)\}/, (_, name) => answer[name]));
    carryOver(form);
    location.reload();
  } catch (error) {
    showError(form, error);
    button.disabled = false;
  }
});

/** With what the page showed, so that the API can tell if someone else has changed it since. */
function editsOf(form) {
  const byName = (property) => Object.fromEntries(editedFields(form).map((field) => [field.name, field[property]]));
  return { ...byName("value"), previous: byName("defaultValue") };
}

/** The reload must not lose what was typed in the page's other forms. */
function carryOver(sent) {
  const others = apiForms().filter((form) => nameOf(form) !== nameOf(sent));
  const typed = others.flatMap((form) => editedFields(form).map((field) => [nameOf(form), field.name, field.value]));
  sessionStorage.setItem(CARRIED, JSON.stringify({ done: nameOf(sent), typed }));
}

function restoreCarried() {
  const { done, typed = [] } = JSON.parse(sessionStorage.getItem(CARRIED) ?? "{}");
  sessionStorage.removeItem(CARRIED);
  const named = (name) => apiForms().find((form) => nameOf(form) === name);
  for (const [form, name, value] of typed) {
    const field = named(form)?.elements.namedItem(name);
    if (field) field.value = value;
  }
  const form = named(done);
  if (!form?.dataset.done) return;
  const notice = element("p", { class: "notice success form-error", role: "status" }, form.dataset.done);
  form.append(notice);
  form.addEventListener("input", () => notice.remove(), { once: true });
}
restoreCarried();

function showOnce(secret, wasSent, failure) {
  const field = element("input", { readonly: true, value: secret, "aria-label": "The secret", onfocus: () => field.select() });
  const dialog = element(
    "dialog",
    { "aria-label": "Copy this now" },
    element(
      "form",
      { class: "card", method: "dialog" },
      element("h2", {}, "Copy this now"),
      element("p", { class: "muted" }, "It is shown only once, and whoever has it can act as its user."),
      wasSent && element("p", { class: "notice success" }, "It was also sent to their e-mail address."),
      failure && element("p", { class: "notice error", role: "alert" }, `The invitation was not sent: ${failure} Pass this link on yourself.`),
      field,
      element("div", {}, element("button", { class: "button" }, "Done")),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", resolve));
}

function closeMenus(except) {
  for (const menu of document.querySelectorAll(".menu[open]")) if (!menu.contains(except)) menu.open = false;
}
document.addEventListener("click", (event) => closeMenus(event.target));
document.addEventListener("keydown", (event) => event.key === "Escape" && closeMenus(null));

// A session that ran out sends a live part to the sign-in page, which belongs in the whole window.
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (new URL(detail.xhr.responseURL).pathname === "/login/") {
    detail.shouldSwap = false;
    location.reload();
  }
});
