// A fluorescence field: its channels blended or side by side in grey, under the outlines of its cells.
const ROLES = ["nucleus", "protein", "tubules", "er", "skip"];
const MAX_ZOOM = 16; // screen pixels for one of the image's
const DRAG_PX = 4;

function make(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function pathOf(points) {
  const path = new Path2D();
  for (let at = 0; at < points.length; at += 2) path.lineTo(points[at] + 0.5, points[at + 1] + 0.5);
  path.closePath();
  return path;
}

/** Painted again only when its tint or the gain changes. */
function paint(channel, tint, gain) {
  if (channel.painted === `${tint} ${gain}`) return channel.canvas;
  const pen = channel.canvas.getContext("2d");
  pen.reset();
  pen.fillRect(0, 0, pen.canvas.width, pen.canvas.height);
  pen.globalCompositeOperation = "lighter";
  for (let left = gain; left > 0; left--) Object.assign(pen, { globalAlpha: Math.min(left, 1) }).drawImage(channel.image, 0, 0);
  Object.assign(pen, { globalAlpha: 1, globalCompositeOperation: "multiply", fillStyle: tint });
  pen.fillRect(0, 0, pen.canvas.width, pen.canvas.height);
  channel.painted = `${tint} ${gain}`;
  return channel.canvas;
}

function roleForm(roles, rerun) {
  const choices = roles.map(([, role]) => make("select", {}, ...ROLES.map((one) => make("option", { selected: one === role }, one))));
  const again = () => rerun({ channels: choices.map((choice) => choice.value).join(",") });
  return make("details", {},
    make("summary", {}, "Change the channels’ roles"),
    make("div", { className: "toolbar" },
      ...roles.map(([name], index) => make("label", {}, name, choices[index])),
      make("button", { type: "button", className: "button", onclick: again }, "Analyse again")));
}

export async function mount(element, view, host) {
  const { size: [width, height], umPerPx, diameter, roles } = view.settings;
  const load = async (role) => {
    const response = await fetch(host.url(view.files[role]));
    if (!response.ok) throw new Error("its images could not be loaded");
    return response;
  };
  const chip = (title, checked, colour) => {
    const box = make("input", { type: "checkbox", checked, onchange: draw });
    const swatch = colour ? [make("span", { className: "swatch" })] : [];
    if (colour) swatch[0].style.background = colour;
    return { box, chip: make("label", { className: "chip" }, box, ...swatch, title) };
  };
  const [rows, ...channels] = await Promise.all([
    load("cells").then((response) => response.json()),
    ...view.settings.channels.map(async (channel, index) => {
      const image = await createImageBitmap(await (await load(channel.role)).blob());
      const canvas = make("canvas", { width: image.width, height: image.height });
      return { ...channel, ...chip(channel.title, index < 3, channel.tint), image, canvas };
    }),
  ]);
  const cells = rows.map(([key, label, body = [], nucleus = []]) => ({ key, label, body: pathOf(body), nucleus: pathOf(nucleus) }));

  let selected = new Set();
  let centre = { x: width / 2, y: height / 2 };
  let zoom = 1; // 1 fits the field into a panel
  let drag = null;

  const [showCells, showNuclei, inGrey] = [chip("Cells", true), chip("Nuclei", false), chip("Each in grey", false)];
  const gain = make("input", { type: "range", min: -1, max: 3, step: 0.25, value: 0, oninput: draw });
  const button = (text, ariaLabel, onclick) => make("button", { type: "button", className: "button quiet", ariaLabel, onclick }, text);
  const stage = make("canvas", { className: "channels-stage", tabIndex: 0, role: "application",
    ariaLabel: "The field. Arrow keys move, plus and minus zoom, and Enter selects the cell in the middle" });
  const pen = stage.getContext("2d");
  const ranges = make("p", { className: "channels-note" });
  const legend = make("div", { className: "toolbar channels-note" });
  element.append(
    make("div", { className: "channels" },
      make("div", { className: "toolbar" }, ...[...channels, inGrey, showCells, showNuclei].map((one) => one.chip)),
      stage,
      make("div", { className: "toolbar" }, make("label", {}, "Brightness", gain),
        make("div", { className: "channels-zoom" },
          button("−", "Zoom out", () => zoomBy(1 / 1.5)), button("+", "Zoom in", () => zoomBy(1.5)), button("Fit", "Fit the field", () => zoomBy(0)))),
      legend,
      ranges,
      make("p", { className: "channels-note" }, `Channels: ${roles.map(([name, role]) => `${name} = ${role}`).join(", ")}`),
      ...(host.rerun ? [roleForm(roles, host.rerun)] : [])),
  );

  function layout() {
    const shown = channels.filter(({ box }) => box.checked);
    const panels = inGrey.box.checked && shown.length ? shown.map((channel) => [channel]) : [shown];
    const across = Math.min(panels.length, 2);
    const [w, h] = [stage.clientWidth / across, stage.clientHeight / Math.ceil(panels.length / across)];
    return { panels, across, w, h, scale: Math.min(w / width, h / height) * zoom };
  }

  function labelOf({ key, label }) {
    const value = host.corrections.get(key)?.label ?? label;
    return host.labels.find((one) => one.value === value) ?? { title: value, colour: "#fff" };
  }

  function outline(finding, path, scale) {
    const isSelected = selected.has(finding.key);
    pen.setLineDash(host.corrections.get(finding.key)?.excluded ? [3 / scale, 5 / scale] : []);
    if (isSelected) Object.assign(pen, { strokeStyle: "#fff", lineWidth: 5 / scale }).stroke(path);
    if (isSelected || showCells.box.checked) Object.assign(pen, { strokeStyle: labelOf(finding).colour, lineWidth: 1.8 / scale }).stroke(path);
  }

  function addedHere() {
    return host.added.filter(({ source }) => source === view.source).map((finding) => {
      const body = new Path2D();
      body.arc(finding.x + 0.5, finding.y + 0.5, diameter / 2, 0, 2 * Math.PI);
      return { ...finding, body };
    });
  }

  function draw() {
    const { panels, across, w, h, scale } = layout();
    if (!w) return;
    const keep = (at, length, room) => (room >= length ? length / 2 : Math.max(room / 2, Math.min(length - room / 2, at)));
    centre = { x: keep(centre.x, width, w / scale), y: keep(centre.y, height, h / scale) };
    Object.assign(stage, { width: stage.clientWidth * devicePixelRatio, height: stage.clientHeight * devicePixelRatio });
    stage.classList.toggle("adding", host.adding);
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, { font: "600 13px system-ui, sans-serif", fillStyle: "#fff", lineJoin: "round" });
    const all = [...cells, ...addedHere()];
    panels.forEach((shown, index) => {
      pen.save();
      pen.translate((index % across) * w, Math.floor(index / across) * h);
      pen.beginPath();
      pen.rect(0, 0, w - (across > 1), h - (across > 1));
      pen.clip();
      pen.save();
      pen.transform(scale, 0, 0, scale, w / 2 - centre.x * scale, h / 2 - centre.y * scale);
      Object.assign(pen, { fillStyle: "#000", imageSmoothingEnabled: scale < 4, imageSmoothingQuality: "high" }).fillRect(0, 0, width, height);
      pen.globalCompositeOperation = "lighter";
      for (const channel of shown) {
        const tint = inGrey.box.checked || shown.length === 1 ? "#fff" : channel.tint;
        pen.drawImage(paint(channel, tint, 2 ** gain.value), 0, 0, width, height);
      }
      pen.globalCompositeOperation = "source-over";
      for (const { nucleus } of showNuclei.box.checked ? cells : []) Object.assign(pen, { strokeStyle: "#fff", lineWidth: 1 / scale }).stroke(nucleus);
      for (const finding of all) outline(finding, finding.body, scale);
      pen.restore();
      if (inGrey.box.checked) pen.fillText(shown[0]?.title ?? "", 10, 20);
      pen.restore();
    });
    drawScaleBar(scale, w);
    const white = ([low, high]) => Number((low + (high - low) / 2 ** gain.value).toPrecision(4));
    ranges.textContent = `Shown linearly from black to full: ${panels.flat().map(({ title, range }) => `${title} ${range[0]} to ${white(range)}`).join(", ")}`;
    legend.replaceChildren(...[...new Map(all.map(labelOf).map((label) => [label.title, label])).values()].map(({ title, colour }) => {
      const swatch = make("span", { className: "swatch" });
      swatch.style.background = colour;
      return make("span", { className: "label" }, swatch, title);
    }));
  }

  function drawScaleBar(scale, room) {
    const perUnit = scale / (umPerPx ?? 1);
    const power = 10 ** Math.floor(Math.log10(room / 4 / perUnit));
    const length = Number(([5, 2, 1].find((step) => step * power * perUnit <= room / 4) * power).toPrecision(1));
    stage.dataset.scale = `${length} ${umPerPx ? "µm" : "px"}`;
    stage.dataset.scalePx = length * perUnit;
    Object.assign(pen, { fillStyle: "rgb(0 0 0 / 60%)" }).fillRect(6, stage.clientHeight - 40, Math.max(length * perUnit, 50) + 12, 34);
    Object.assign(pen, { fillStyle: "#fff" }).fillRect(12, stage.clientHeight - 16, length * perUnit, 4);
    pen.fillText(stage.dataset.scale, 12, stage.clientHeight - 22);
  }

  function placeOf({ offsetX, offsetY }) {
    const { w, h, scale } = layout();
    return { x: centre.x + ((offsetX % w) - w / 2) / scale, y: centre.y + ((offsetY % h) - h / 2) / scale };
  }

  function zoomBy(factor, around = centre) {
    const next = Math.max(1, Math.min((MAX_ZOOM * zoom) / layout().scale, zoom * factor));
    centre = { x: around.x + ((centre.x - around.x) * zoom) / next, y: around.y + ((centre.y - around.y) * zoom) / next };
    zoom = next;
    draw();
  }

  function moveBy(across, down) {
    const { scale } = layout();
    centre = { x: centre.x + across / scale, y: centre.y + down / scale };
    draw();
  }

  function pick({ x, y }, event) {
    const isInside = x >= 0 && y >= 0 && x < width && y < height;
    if (host.adding) return isInside && host.add({ source: view.source, x: Math.floor(x), y: Math.floor(y) });
    pen.resetTransform();
    const hit = [...addedHere(), ...cells].find(({ body }) => pen.isPointInPath(body, x, y));
    host.select(hit?.key ?? null, { additive: event.shiftKey || event.ctrlKey || event.metaKey });
  }

  stage.addEventListener("pointerdown", (event) => {
    drag = { x: event.clientX, y: event.clientY, moved: 0 };
    stage.setPointerCapture(event.pointerId);
  });
  stage.addEventListener("pointermove", (event) => {
    stage.classList.toggle("adding", host.adding);
    if (!drag) return;
    const [across, down] = [drag.x - event.clientX, drag.y - event.clientY];
    drag = { x: event.clientX, y: event.clientY, moved: drag.moved + Math.hypot(across, down) };
    moveBy(across, down);
  });
  stage.addEventListener("pointerup", (event) => {
    if (drag?.moved < DRAG_PX) pick(placeOf(event), event);
    drag = null;
  });
  stage.addEventListener("pointercancel", () => (drag = null));
  // Until the field is clicked, the wheel scrolls the page.
  stage.addEventListener("wheel", (event) => {
    if (document.activeElement === stage) event.preventDefault(), zoomBy(event.deltaY < 0 ? 1.25 : 0.8, placeOf(event));
  }, { passive: false });
  stage.addEventListener("keydown", (event) => {
    const action = {
      ArrowLeft: () => moveBy(-40, 0), ArrowRight: () => moveBy(40, 0), ArrowUp: () => moveBy(0, -40), ArrowDown: () => moveBy(0, 40),
      "+": () => zoomBy(1.5), "=": () => zoomBy(1.5), "-": () => zoomBy(1 / 1.5), Enter: () => pick(centre, event),
    }[event.key];
    if (action) event.preventDefault(), event.stopPropagation(), action();
  });
  const resizing = new ResizeObserver(draw);
  resizing.observe(stage);

  return {
    showSelection(keys, focus) {
      selected = keys;
      if (focus) {
        centre = { x: focus.x + 0.5, y: focus.y + 0.5 };
        zoom = Math.max(zoom, Math.max(width, height) / (10 * diameter));
      }
      draw();
    },
    refresh: draw,
    destroy: () => resizing.disconnect(),
  };
}
