import { call, toast } from "./api.js";

document.addEventListener("change", async ({ target }) => {
  if (!target.dataset.choice) return;
  try {
    await call("POST", target.dataset.choice, { is_kept: target.checked });
  } catch (error) {
    target.checked = !target.checked;
    toast(error.message);
  }
});
