// @ts-check
// Puts a chosen logo into its form as text, and shows it.

for (const form of document.querySelectorAll("main form")) {
  const chooser = /** @type {HTMLInputElement} */ (form.querySelector("[type=file]"));
  const field = /** @type {HTMLInputElement} */ (form.querySelector("[name=logo]"));
  const preview = /** @type {HTMLImageElement} */ (form.querySelector("img"));

  /** @param {string} logo a data: URL, or nothing */
  const show = (logo) => {
    field.value = preview.src = logo;
    preview.hidden = !logo;
  };
  chooser.addEventListener("change", () => {
    const reader = new FileReader();
    reader.addEventListener("load", () => show(String(reader.result)));
    if (chooser.files?.length) reader.readAsDataURL(chooser.files[0]);
  });
  form.querySelector("[data-remove]")?.addEventListener("click", () => {
    chooser.value = "";
    show("");
  });
}
