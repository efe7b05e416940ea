// The panel that says all there is to say of the selected finding.
import { element, formatValue, labelTag } from "./dom.js";

export function showSelection(root, state) {
  const draw = () => root.replaceChildren(...describe(state));
  state.addEventListener("selection", draw);
  state.addEventListener("corrections", draw);
  draw();
}

function describe(state) {
  const { nouns, columns } = state.settings;
  const [key] = state.selected;
  const finding = state.findings.get(key);
  if (state.selected.size === 0) {
    const hint = `Select a ${nouns[0]} to see its measurements. Hold Shift or Ctrl to select several.`;
    return [element("h2", {}, "Nothing selected"), element("p", { class: "muted" }, hint)];
  }
  if (state.selected.size > 1) return [element("h2", {}, `${formatValue(state.selected.size)} ${nouns[1]} selected`)];
  const title = element("h2", {}, state.nameOf(key));
  if (!finding) return [title];

  const fact = (name, value, help) =>
    element("div", { title: help || null, class: value.length > 30 && "wide" }, element("dt", {}, name), element("dd", {}, value));
  const label = state.labelOf(finding);
  const measured = columns.filter((column) => ![null, undefined, ""].includes(finding.measurements[column.name]));
  return [
    element(
      "div",
      { class: `selected-head ${state.isExcluded(finding) ? "excluded" : ""}` },
      finding.thumbnail && element("img", { src: finding.thumbnail, alt: "" }),
      element("div", {}, title, labelTag(label)),
    ),
    element(
      "dl",
      { class: "facts" },
      !finding.isAdded && label.value !== finding.label && fact("Machine’s label", state.labelNamed(finding.label).title),
      !finding.isAdded && fact("Confidence", formatValue(finding.confidence, 2)),
      measured.map((c) => fact(c.title, `${formatValue(finding.measurements[c.name], c.digits)} ${c.unit}`, c.help)),
    ),
  ];
}
