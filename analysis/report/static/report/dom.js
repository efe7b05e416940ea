// Building elements, so that users' text is never parsed as markup.

/** `attributes` named on... are listeners; null and false are left out. Children may be text. */
export function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...children.flat().filter((child) => child != null && child !== false));
  return node;
}

export function labelTag(label) {
  const swatch = element("span", { class: "swatch" });
  swatch.style.background = label.colour;
  return element("span", { class: "label" }, swatch, label.title);
}

export function formatValue(value, digits = 0) {
  if (value == null || value === "") return "–";
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value !== "number") return value;
  return value.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits });
}

export const capitalized = (text) => text[0].toUpperCase() + text.slice(1);
export const readJson = (id) => JSON.parse(document.getElementById(id).textContent);
