// Axial slices of several sequences side by side, sharing one slice, zoom and crosshair.
const SIDE = 640; // canvas pixels
const ZONE_COLOURS = { 1: "#009e73", 2: "#56b4e9" };
const REACH_MM = 6;

function make(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export async function mount(element, view, host) {
  const { shape: [depth, rows, columns], affine, sequences, windows, lesions } = view.settings;
  const response = await fetch(host.url(view.files.volumes));
  if (!response.ok) throw new Error("its images could not be loaded");
  const bytes = new Uint8Array(await new Response(response.body.pipeThrough(new DecompressionStream("deflate"))).arrayBuffer());
  const layer = (number) => bytes.subarray((number * depth + slice) * rows * columns).subarray(0, rows * columns);
  const pixelMm = Math.hypot(...affine.map((row) => row[2]));

  let slice = view.settings.slice;
  let pointer = null;
  let selected = new Set();
  let marks = []; // points to score
  let centre = lesions[0] ?? { x: columns / 2, y: rows / 2 };

  const chip = (title, checked) => {
    const box = make("input", { type: "checkbox", checked, onchange: draw });
    return [box, make("label", { className: "chip" }, box, title)];
  };
  const [showZones, zonesChip] = chip("Zones", true);
  const [showLesions, lesionsChip] = chip("Lesions", true);
  const [zoomed, zoomChip] = chip("Zoom", false);
  const [marking, markChip] = chip("Mark points", false);
  const score = make("button", { type: "button", className: "button quiet", onclick: () => host.rerun({ points: typedMarks() }) });
  const preset = make("select", { ariaLabel: "Window", onchange: draw }, ...windows.map((one) => make("option", {}, `${one.title} window`)));
  const slider = make("input", { type: "range", className: "volumes-slider", min: 0, max: depth - 1, ariaLabel: "Slice", oninput: () => go(Number(slider.value)) });
  const note = make("div", { className: "volumes-note" });
  const canvases = sequences.map(({ title }) =>
    make("canvas", { width: SIDE, height: Math.round((SIDE * rows) / columns), tabIndex: 0, ariaLabel: `${title}; arrow keys change the slice` }),
  );
  const grey = make("canvas", { width: columns, height: rows });
  element.append(
    make("div", { className: "volumes" },
      make("div", { className: "volumes-panels" }, ...canvases),
      make("div", { className: "toolbar" }, slider, preset, zonesChip, lesionsChip, zoomChip, markChip, score),
      note),
  );

  function frame() {
    const zoom = zoomed.checked ? 2 : 1;
    const start = (middle, size) => Math.max(0, Math.min(size - size / zoom, middle - size / zoom / 2));
    return { scale: (SIDE / columns) * zoom, left: start(centre.x, columns), top: start(centre.y, rows) };
  }

  function edges(values, wanted) {
    const path = new Path2D();
    const inside = (x, y) => x >= 0 && y >= 0 && x < columns && y < rows && values[y * columns + x] === wanted;
    for (let y = 0; y <= rows; y++) {
      for (let x = 0; x <= columns; x++) {
        if (inside(x, y) !== inside(x - 1, y)) path.moveTo(x, y), path.lineTo(x, y + 1);
        if (inside(x, y) !== inside(x, y - 1)) path.moveTo(x, y), path.lineTo(x + 1, y);
      }
    }
    return path;
  }

  function overlays() {
    const shapes = [];
    if (showZones.checked) {
      for (const [zone, colour] of Object.entries(ZONE_COLOURS)) shapes.push({ path: edges(layer(sequences.length), Number(zone)), colour, width: 2 });
    }
    const ranks = layer(sequences.length + 1);
    for (const lesion of showLesions.checked ? [...lesions, ...host.added].reverse() : []) {
      const correction = host.corrections.get(lesion.key);
      const outlined = ranks.includes(lesion.lesion);
      if (!outlined && lesion.frame !== slice) continue;
      const path = outlined ? edges(ranks, lesion.lesion) : new Path2D();
      if (!outlined) path.arc(lesion.x + 0.5, lesion.y + 0.5, 4 / pixelMm, 0, 2 * Math.PI);
      const label = host.labels.find(({ value }) => value === (correction?.label ?? lesion.label));
      shapes.push({ path, colour: correction?.excluded ? "#8a96a0" : label?.colour ?? "#fff", width: selected.has(lesion.key) ? 5.5 : 3, lesion });
    }
    return shapes;
  }

  function draw() {
    const { scale, left, top } = frame();
    const shapes = overlays();
    sequences.forEach(({ role, title, top: brightest }, number) => {
      const [low, high] = windows[preset.selectedIndex][role];
      const image = new ImageData(columns, rows);
      const { data } = image;
      layer(number).forEach((value, at) => {
        data[4 * at] = data[4 * at + 1] = data[4 * at + 2] = (value * brightest - 255 * low) / (high - low);
        data[4 * at + 3] = 255;
      });
      grey.getContext("2d").putImageData(image, 0, 0);
      const pen = canvases[number].getContext("2d");
      pen.setTransform(scale, 0, 0, scale, -left * scale, -top * scale);
      pen.drawImage(grey, 0, 0);
      for (const { path, colour, width } of shapes) {
        Object.assign(pen, { strokeStyle: colour, lineWidth: width / scale }).stroke(path);
      }
      pen.resetTransform();
      Object.assign(pen, { font: "600 24px system-ui, sans-serif", fillStyle: "#fff", strokeStyle: "#000", lineWidth: 4 });
      const write = (text, x, y) => (pen.strokeText(text, x, y), pen.fillText(text, x, y));
      write(title, 12, 32);
      write("R", 12, pen.canvas.height / 2);
      write("L", SIDE - 26, pen.canvas.height / 2);
      for (const { lesion } of shapes) {
        if (lesion) write(String(lesion.lesion ?? "+"), (lesion.x + 5 / pixelMm - left) * scale, (lesion.y + 9 / pixelMm - top) * scale);
      }
      for (const mark of marks.filter(({ frame: at }) => at === slice)) write("×", (mark.x + 0.5 - left) * scale - 8, (mark.y + 0.5 - top) * scale + 8);
      if (pointer) {
        const [x, y] = [(pointer.x + 0.5 - left) * scale, (pointer.y + 0.5 - top) * scale];
        for (const offset of [-22, 8]) pen.fillRect(x + offset, y - 1, 14, 2), pen.fillRect(x - 1, y + offset, 2, 14);
      }
    });
    slider.value = slice;
    score.style.display = host.rerun && marks.length ? "" : "none";
    score.textContent = marks.length === 1 ? "Score this point" : `Score these ${marks.length} points`;
    const typed = marks.length && !host.rerun ? [`To score them: --set points="${typedMarks()}"`] : [];
    note.textContent = [`Slice ${slice + 1} of ${depth}, from the feet`, ...(pointer ? readings() : []), ...typed].join(" · ");
  }

  function lps({ x, y, frame: at }) {
    return affine.map(([a, b, c, d]) => (a * at + b * y + c * x + d).toFixed(1));
  }

  function typedMarks() {
    return marks.map(lps).join("; ");
  }

  function readings() {
    const position = lps({ ...pointer, frame: slice });
    const adc = sequences.findIndex(({ role }) => role === "adc");
    const texts = [`LPS ${position.join(", ")} mm`];
    if (adc >= 0) texts.push(`ADC ${10 * Math.round((layer(adc)[pointer.y * columns + pointer.x] / 255) * sequences[adc].top * 100)} µm²/s`);
    return texts;
  }

  function go(to) {
    slice = Math.max(0, Math.min(depth - 1, to));
    draw();
  }

  function point(event) {
    const box = event.target.getBoundingClientRect();
    const { scale, left, top } = frame();
    const pixel = (offset, start, size) => Math.max(0, Math.min(size - 1, Math.floor(start + (offset * SIDE) / box.width / scale)));
    pointer = { x: pixel(event.clientX - box.left, left, columns), y: pixel(event.clientY - box.top, top, rows) };
    draw();
  }

  function click(event) {
    point(event);
    if (host.adding) return host.add({ source: view.source, ...pointer, frame: slice });
    const rank = layer(sequences.length + 1)[pointer.y * columns + pointer.x];
    const isNear = ({ x, y, frame: at }) => at === slice && Math.hypot(x - pointer.x, y - pointer.y) * pixelMm < REACH_MM;
    if (marking.checked) {
      marks = marks.some(isNear) ? marks.filter((mark) => !isNear(mark)) : [...marks, { ...pointer, frame: slice }];
      return draw();
    }
    const hit = host.added.find(isNear) ?? lesions.find(({ lesion }) => lesion === rank) ?? lesions.find(isNear);
    if (!zoomed.checked) centre = pointer;
    host.select(hit?.key ?? null, { additive: event.shiftKey || event.ctrlKey || event.metaKey });
  }

  for (const canvas of canvases) {
    canvas.addEventListener("pointermove", point);
    canvas.addEventListener("click", click);
    canvas.addEventListener("keydown", (event) => {
      const step = { ArrowUp: 1, ArrowRight: 1, ArrowDown: -1, ArrowLeft: -1 }[event.key];
      if (step) event.preventDefault(), event.stopPropagation(), go(slice + step);
    });
    // Until a panel is clicked, the wheel scrolls the page.
    canvas.addEventListener("wheel", (event) => {
      if (canvases.includes(document.activeElement)) event.preventDefault(), go(slice - Math.sign(event.deltaY));
    }, { passive: false });
  }
  draw();

  return {
    showSelection(keys, focus) {
      selected = keys;
      if (focus) centre = focus;
      go(focus?.frame ?? slice);
    },
    refresh: draw,
    destroy() {},
  };
}
