// A deep-zoom slide with its nuclei: outlines close up, dots further out, and a density map from afar.
// Only the nuclei in view are fetched. analysis/histology/report/viewer.py describes the files.

const HEADER_BYTES = 16;
const OUTLINE_UM_PER_PX = 0.9;
const DOT_UM_PER_PX = 3.2;
const DOT_PICTURE_PX = 192;
const DOT_RADIUS_UM = 3.4;
const MAX_CHUNKS_KEPT = 600;
const TYPE = 0; // the first colouring, and the one that reviewers correct
const HELP = "Arrow keys pan, + and − zoom, and Enter picks the nucleus in the middle.";

function make(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

async function fetchBytes(url, start, length, signal) {
  const headers = length ? { Range: `bytes=${start}-${start + length - 1}` } : {};
  const response = await fetch(url, { headers, signal });
  if (!response.ok) throw new Error(`the server answered ${response.status}`);
  const bytes = await response.arrayBuffer();
  return length && response.status !== 206 ? bytes.slice(start, start + length) : bytes;
}

function readIndex(bytes, { pyramid, chunks, density, colourings }) {
  let tileCount = 0;
  const levels = pyramid.sizes.map((size) => {
    const [across, down] = size.map((side) => Math.ceil(side / pyramid.tilePx));
    tileCount += across * down;
    return { first: tileCount - across * down, across, down };
  });
  const tiles = new Float64Array(bytes, 0, 2 * tileCount);
  const chunkStarts = new Uint32Array(bytes, tiles.byteLength, chunks.grid[0] * chunks.grid[1] + 1);
  const cells = density.grid[0] * density.grid[1];
  let offset = tiles.byteLength + chunkStarts.byteLength - 2 * cells;
  const counts = colourings.map(({ classes }) => classes.map(() => new Uint16Array(bytes, (offset += 2 * cells), cells)));
  return { levels, tiles, chunkStarts, counts };
}

function tileSource(url, { sizes, tilePx }, { levels, tiles }) {
  const maxLevel = levels.length - 1;
  const source = new OpenSeadragon.TileSource({ width: sizes[0][0], height: sizes[0][1], tileSize: tilePx, minLevel: 0, maxLevel });
  const place = (level, x, y) => levels[maxLevel - level].first + y * levels[maxLevel - level].across + x;
  return Object.assign(source, {
    equals: (other) => other === source,
    getTileUrl: (level, x, y) => `${url}#${place(level, x, y)}`,
    hasTransparency: () => false,
    tileExists(level, x, y) {
      const grid = levels[maxLevel - level];
      return Boolean(grid) && x >= 0 && y >= 0 && x < grid.across && y < grid.down && tiles[2 * place(level, x, y) + 1] > 0;
    },
    async downloadTileStart(job) {
      const number = Number(job.src.split("#").pop());
      const { signal } = (job.userData.download = new AbortController());
      try {
        const bytes = await fetchBytes(url, tiles[2 * number], tiles[2 * number + 1], signal);
        const bitmap = await createImageBitmap(new Blob([bytes], { type: "image/jpeg" }));
        const context = make("canvas", { width: bitmap.width, height: bitmap.height }).getContext("2d");
        context.drawImage(bitmap, 0, 0);
        bitmap.close();
        job.finish(context, null, "context2d");
      } catch (error) {
        if (!signal.aborted) job.fail(error.message, null);
      }
    },
    downloadTileAbort: (job) => job.userData.download?.abort(),
  });
}

// Nuclei by square chunk. The chunks of one row lie together in the file, so a run of them is one request.
class NucleusStore {
  constructor(url, settings, starts, onLoad, onError) {
    Object.assign(this, { url, settings, starts, onLoad, onError, chunks: new Map(), retryAt: 0 });
    this.recordBytes = HEADER_BYTES + 2 * settings.vertices;
  }

  within(left, top, right, bottom) {
    const { px, grid } = this.settings.chunks;
    const margin = px / 8; // outlines reach out of their chunk
    const span = (from, to, count) => [Math.max(0, Math.floor((from - margin) / px)), Math.min(count - 1, Math.floor((to + margin) / px))];
    const [firstColumn, lastColumn] = span(left, right, grid[0]);
    const [firstRow, lastRow] = span(top, bottom, grid[1]);
    const found = [];
    for (let row = firstRow; row <= lastRow; row++) {
      const missing = [];
      for (let number = row * grid[0] + firstColumn; number <= row * grid[0] + lastColumn; number++) {
        if (this.starts[number] === this.starts[number + 1]) continue;
        const chunk = this.chunks.get(number);
        if (!chunk) {
          missing.push(number);
          continue;
        }
        this.chunks.delete(number); // the map's order is that of last use
        this.chunks.set(number, chunk);
        if (chunk.records) found.push(chunk);
      }
      if (missing.length && Date.now() > this.retryAt) this.load(missing);
    }
    for (const number of this.chunks.keys()) {
      if (this.chunks.size <= Math.max(MAX_CHUNKS_KEPT, (lastRow - firstRow + 1) * (lastColumn - firstColumn + 1))) break;
      this.chunks.delete(number);
    }
    return found;
  }

  async load(numbers) {
    const { starts, recordBytes } = this;
    const { px, grid } = this.settings.chunks;
    const first = starts[numbers[0]];
    const chunks = numbers.map((number) => ({ left: (number % grid[0]) * px, top: Math.floor(number / grid[0]) * px }));
    numbers.forEach((number, index) => this.chunks.set(number, chunks[index]));
    try {
      const bytes = await fetchBytes(this.url, first * recordBytes, (starts[numbers.at(-1) + 1] - first) * recordBytes);
      numbers.forEach((number, index) => {
        chunks[index].records = new DataView(bytes, (starts[number] - first) * recordBytes, (starts[number + 1] - starts[number]) * recordBytes);
      });
      this.onLoad();
    } catch (error) {
      numbers.forEach((number) => this.chunks.delete(number));
      this.retryAt = Date.now() + 3000;
      this.onError(error);
    }
  }

  *nuclei({ records }) {
    for (let at = 0; at < records.byteLength; at += this.recordBytes) {
      const key = this.settings.keyPrefix + records.getUint32(at + 8, true);
      yield { key, x: records.getFloat32(at, true), y: records.getFloat32(at + 4, true), records, at };
    }
  }

  trace(path, { x, y, records, at }) {
    const unit = records.getUint8(at + 15) / 16;
    // The first vertex comes again at the end, since closePath grows slow in a long path.
    for (let vertex = 0; vertex <= this.settings.vertices; vertex++) {
      const place = at + HEADER_BYTES + 2 * (vertex % this.settings.vertices);
      path[vertex ? "lineTo" : "moveTo"](x + unit * records.getInt8(place), y + unit * records.getInt8(place + 1));
    }
  }
}

// Draws in the slide's pixels. What it makes of a chunk is kept until the colours or the selection change.
class Painter {
  constructor(view, host, store, counts) {
    Object.assign(this, { source: view.source, settings: view.settings, host, store, counts });
    Object.assign(this, { colouring: TYPE, hidden: new Set(), selected: new Set() });
    this.regions = new Path2D();
    for (const ring of view.settings.regions.flatMap(([, rings]) => rings)) {
      ring.forEach(([x, y], index) => this.regions[index ? "lineTo" : "moveTo"](x, y));
    }
    this.forget();
  }

  forget() {
    Object.assign(this, { paths: new WeakMap(), dots: new WeakMap(), marks: new WeakMap(), densityMap: null });
  }

  // The colour to draw in, "excluded", or null for a nucleus that is hidden.
  colourOf({ key, label, records, at }) {
    const correction = this.host.corrections.get(key);
    const corrected = correction?.label || label;
    let code = records?.getUint8(at + 12 + this.colouring);
    if (this.colouring === TYPE && corrected) code = this.host.labels.findIndex(({ value }) => value === corrected);
    if (this.hidden.has(code)) return null;
    return correction?.excluded ? "excluded" : (this.settings.colourings[this.colouring].classes[code]?.[1] ?? "#ffffff");
  }

  added() {
    return this.host.added.filter(({ source }) => source === this.source);
  }

  drawOutlines(context, chunk, pixel) {
    if (!this.paths.has(chunk)) {
      const paths = new Map();
      for (const nucleus of this.store.nuclei(chunk)) {
        const colour = this.colourOf(nucleus);
        if (colour && !paths.has(colour)) paths.set(colour, new Path2D());
        if (colour) this.store.trace(paths.get(colour), nucleus);
      }
      this.paths.set(chunk, paths);
    }
    for (const [colour, path] of this.paths.get(chunk)) {
      const excluded = colour === "excluded";
      context.strokeStyle = context.fillStyle = excluded ? "#111" : colour;
      context.setLineDash(excluded ? [3 * pixel, 3 * pixel] : []);
      // Close up, a fill would hide the chromatin; further out, a thin line alone would not show.
      const close = pixel * this.settings.umPerPx < 0.3;
      context.globalAlpha = 0.4;
      if (!excluded && !close) context.fill(path);
      context.globalAlpha = 1;
      context.lineWidth = close ? 2.2 * pixel : pixel / devicePixelRatio;
      context.stroke(path);
    }
    context.setLineDash([]);
  }

  drawDots(context, chunk) {
    const radius = DOT_RADIUS_UM / this.settings.umPerPx;
    const [left, top, side] = [chunk.left - radius, chunk.top - radius, this.settings.chunks.px + 2 * radius];
    if (!this.dots.has(chunk)) {
      const picture = make("canvas", { width: DOT_PICTURE_PX, height: DOT_PICTURE_PX });
      const pen = picture.getContext("2d");
      pen.scale(DOT_PICTURE_PX / side, DOT_PICTURE_PX / side);
      for (const nucleus of this.store.nuclei(chunk)) {
        const colour = this.colourOf(nucleus);
        if (!colour || colour === "excluded") continue;
        pen.fillStyle = colour;
        pen.fillRect(nucleus.x - left - 0.8 * radius, nucleus.y - top - 0.8 * radius, 1.6 * radius, 1.6 * radius);
      }
      this.dots.set(chunk, picture);
    }
    context.drawImage(this.dots.get(chunk), left, top, side, side);
  }

  // Gives the density, in nuclei per mm², at which the colour is fullest.
  drawDensity(context) {
    const { px, grid } = this.settings.density;
    this.densityMap ??= this.makeDensityMap();
    context.drawImage(this.densityMap.picture, 0, 0, grid[0] * px, grid[1] * px);
    return this.densityMap.fullest / ((px * this.settings.umPerPx) / 1000) ** 2;
  }

  makeDensityMap() {
    const [width, height] = this.settings.density.grid;
    const sums = new Float32Array(4 * width * height);
    this.settings.colourings[this.colouring].classes.forEach(([, colour], code) => {
      if (this.hidden.has(code)) return;
      const parts = [...[1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16)), 1];
      this.counts[this.colouring][code].forEach((count, cell) => {
        for (let part = 0; count && part < 4; part++) sums[4 * cell + part] += count * parts[part];
      });
    });
    const totals = sums.filter((sum, at) => at % 4 === 3 && sum > 0).sort();
    const fullest = totals[Math.floor(0.98 * totals.length)] ?? 1;
    const pixels = new ImageData(width, height);
    for (let at = 0; at < sums.length; at += 4) {
      for (let part = 0; part < 3; part++) pixels.data[at + part] = sums[at + part] / sums[at + 3];
      pixels.data[at + 3] = 225 * Math.min(1, sums[at + 3] / fullest);
    }
    const picture = make("canvas", { width, height });
    picture.getContext("2d").putImageData(pixels, 0, 0);
    return { picture, fullest };
  }

  drawMarks(context, chunks, pixel) {
    const haloed = (path, colour, width) => {
      for (const [style, extra] of [["#111", 2], [colour, 0]]) {
        Object.assign(context, { strokeStyle: style, lineWidth: (width + extra) * pixel });
        context.stroke(path);
      }
    };
    haloed(this.regions, "#ffe14d", 1.5);
    for (const nucleus of this.added()) {
      const colour = this.colourOf(nucleus);
      const ring = new Path2D();
      ring.arc(nucleus.x, nucleus.y, Math.max(DOT_RADIUS_UM / this.settings.umPerPx, 3 * pixel), 0, 2 * Math.PI);
      if (this.selected.has(nucleus.key)) haloed(ring, "#fff", 6);
      if (colour) haloed(ring, colour === "excluded" ? "#111" : colour, colour === "excluded" ? 0.1 : 2);
    }
    for (const chunk of this.selected.size ? chunks : []) {
      if (!this.marks.has(chunk)) {
        this.marks.set(chunk, new Path2D());
        for (const nucleus of this.store.nuclei(chunk)) {
          if (this.selected.has(nucleus.key)) this.store.trace(this.marks.get(chunk), nucleus);
        }
      }
      haloed(this.marks.get(chunk), "#fff", 2.5);
    }
  }

  // The nucleus whose outline holds the point, or else the nearest within reach.
  pick(context, x, y, reach) {
    const distance = (nucleus) => Math.hypot(nucleus.x - x, nucleus.y - y);
    const near = [...this.added(), ...this.store.within(x, y, x, y).flatMap((chunk) => [...this.store.nuclei(chunk)])]
      .filter((nucleus) => distance(nucleus) < reach + 30 / this.settings.umPerPx && this.colourOf(nucleus))
      .sort((a, b) => distance(a) - distance(b));
    context.resetTransform();
    const holder = near.find((nucleus) => {
      if (!nucleus.records) return distance(nucleus) < DOT_RADIUS_UM / this.settings.umPerPx;
      const path = new Path2D();
      this.store.trace(path, nucleus);
      return context.isPointInPath(path, x, y);
    });
    return (holder ?? near.find((nucleus) => distance(nucleus) < reach))?.key ?? null;
  }
}

function makeControls({ colourings }, painter, actions) {
  const legend = make("div", { className: "toolbar", role: "group", ariaLabel: "Classes to show" });
  const chip = (input, onchange, ...content) => make("label", { className: "chip" }, make("input", { ...input, onchange }), ...content);
  const changed = () => {
    painter.forget();
    actions.redraw();
  };
  const choose = (colouring) => {
    Object.assign(painter, { colouring, hidden: new Set() });
    legend.replaceChildren(
      ...colourings[colouring].classes.map(([title, colour], code) => {
        const swatch = make("span", { className: "swatch" });
        swatch.style.background = colour;
        const toggle = ({ target }) => changed(painter.hidden[target.checked ? "delete" : "add"](code));
        return chip({ type: "checkbox", checked: true }, toggle, swatch, title);
      }),
    );
    changed();
  };
  const button = (text, ariaLabel, onclick) => make("button", { type: "button", className: "button quiet", ariaLabel, onclick }, text);
  const bar = make(
    "div",
    { className: "toolbar" },
    ...colourings.map(({ title }, index) => chip({ type: "radio", name: "slide-colouring", checked: index === TYPE }, () => choose(index), title)),
    chip({ type: "checkbox", checked: true }, ({ target }) => actions.showOverlay(target.checked), "Overlay"),
    make(
      "span",
      { className: "slide-zoom" },
      button("−", "Zoom out", () => actions.zoom(0.5)),
      button("+", "Zoom in", () => actions.zoom(2)),
      button("Fit", "Fit the whole slide", actions.fit),
    ),
  );
  choose(TYPE);
  return [bar, legend];
}

function showScale(scale, umPerScreenPx) {
  const decade = 10 ** Math.floor(Math.log10(140 * umPerScreenPx));
  const um = [5, 2, 1].map((step) => step * decade).find((length) => length <= 140 * umPerScreenPx);
  scale.firstChild.textContent = um >= 1000 ? `${um / 1000} mm` : `${Number(um.toPrecision(1))} µm`;
  scale.lastChild.style.width = `${um / umPerScreenPx}px`;
}

export async function mount(element, view, host) {
  const { settings } = view;
  const [indexBytes] = await Promise.all([fetchBytes(host.url(view.files.index)), host.loadLibrary("openseadragon.min.js")]);
  const index = readIndex(indexBytes, settings);
  const stage = make("div", { className: "slide-stage" });
  const overlay = make("canvas", { className: "slide-overlay" });
  const scale = make("div", { className: "slide-scale" }, make("span"), make("div", { className: "slide-scale-bar" }));
  const frame = make("div", { className: "slide-frame" }, stage, overlay, scale, make("div", { className: "slide-aim" }));
  const status = make("p", { className: "slide-status" });
  const context = overlay.getContext("2d");
  const slideWidth = settings.pyramid.sizes[0][0] * settings.pyramid.scale; // one unit of the viewport, in pixels
  let [waiting, overlayShown, failure] = [0, true, ""];

  function redraw() {
    waiting ||= requestAnimationFrame(draw);
  }
  const settle = (error) => {
    failure = error ? `Some of the slide could not be loaded: ${error.message}.` : "";
    redraw();
  };
  const store = new NucleusStore(host.url(view.files.nuclei), settings, index.chunkStarts, settle, settle);
  const painter = new Painter(view, host, store, index.counts);
  const controls = makeControls(settings, painter, {
    redraw,
    zoom: (factor) => viewer.viewport.zoomBy(factor).applyConstraints(),
    fit: () => viewer.viewport.goHome(),
    showOverlay: (shown) => redraw((overlayShown = shown)),
  });
  element.append(make("div", { className: "slide-viewer" }, ...controls, frame, status));

  const viewer = OpenSeadragon({
    element: stage,
    drawer: "canvas",
    showNavigationControl: false,
    animationTime: 0.3,
    maxZoomPixelRatio: 6,
    maxImageCacheCount: 160,
    visibilityRatio: 0.5,
    gestureSettingsMouse: { clickToZoom: false, dblClickToZoom: true },
  });
  Object.assign(viewer.canvas, { role: "application", ariaLabel: `The slide ${view.source}. ${HELP}` });

  function draw() {
    cancelAnimationFrame(waiting);
    waiting = 0;
    if (!frame.clientWidth) return;
    const bounds = viewer.viewport.getBounds(true).times(slideWidth);
    const pixel = bounds.width / frame.clientWidth; // the slide's pixels in one of the screen's
    const um = pixel * settings.umPerPx;
    const [width, height] = [frame.clientWidth, frame.clientHeight].map((side) => Math.round(side * devicePixelRatio));
    if (overlay.width !== width || overlay.height !== height) Object.assign(overlay, { width, height });
    context.reset();
    showScale(scale, um);
    const zoom = devicePixelRatio / pixel;
    context.setTransform(zoom, 0, 0, zoom, (0.5 - bounds.x) * zoom, (0.5 - bounds.y) * zoom);
    let [mode, message, chunks] = ["none", HELP, []];
    if (overlayShown && um > DOT_UM_PER_PX) {
      const fullest = Number(painter.drawDensity(context).toPrecision(2)).toLocaleString("en");
      [mode, message] = ["density", `Density before corrections: full colour is ${fullest} nuclei per mm². Zoom in for single nuclei.`];
    } else if (overlayShown) {
      mode = um > OUTLINE_UM_PER_PX ? "dots" : "outlines";
      chunks = store.within(bounds.x, bounds.y, bounds.x + bounds.width, bounds.y + bounds.height);
      for (const chunk of chunks) painter[mode === "dots" ? "drawDots" : "drawOutlines"](context, chunk, pixel);
    }
    if (overlayShown) painter.drawMarks(context, chunks, pixel);
    frame.dataset.mode = mode;
    if (status.textContent !== (failure || message)) status.textContent = failure || message;
  }

  function act(point, { shiftKey, ctrlKey, metaKey }) {
    const [x, y] = [point.x * slideWidth - 0.5, point.y * slideWidth - 0.5];
    const pixel = (viewer.viewport.getBounds(true).width * slideWidth) / frame.clientWidth;
    if (host.adding) {
      if (x >= 0 && y >= 0 && x < settings.size[0] && y < settings.size[1]) host.add({ source: view.source, x, y, frame: null });
    } else if (pixel * settings.umPerPx <= DOT_UM_PER_PX) {
      host.select(painter.pick(context, x, y, 10 * pixel), { additive: shiftKey || ctrlKey || metaKey });
    }
  }

  viewer.addHandler("viewport-change", draw);
  viewer.addHandler("after-resize", redraw);
  viewer.addHandler("tile-load-failed", settle);
  viewer.addHandler("canvas-click", ({ quick, position, originalEvent }) => {
    if (quick) act(viewer.viewport.pointFromPixel(position, true), originalEvent);
  });
  viewer.addHandler("canvas-key", (event) => {
    const { key } = event.originalEvent;
    if (key === "Enter") act(viewer.viewport.getCenter(true), event.originalEvent);
    // Letters and digits belong to the review, and would otherwise pan, turn or flip the slide.
    event.preventDefaultAction = /^[a-z0-9]$/i.test(key);
  });
  frame.addEventListener("pointermove", () => frame.classList.toggle("adding", Boolean(host.adding)));
  await new Promise((resolve, reject) => {
    viewer.addOnceHandler("open", resolve);
    viewer.addOnceHandler("open-failed", ({ message }) => reject(new Error(message)));
    viewer.open(tileSource(host.url(view.files.tiles), settings.pyramid, index));
  });
  draw();

  return {
    showSelection(keys, focus) {
      Object.assign(painter, { selected: keys, marks: new WeakMap() });
      if (focus) {
        const { viewport } = viewer;
        const closeUp = (slideWidth * settings.umPerPx) / (0.25 * frame.clientWidth);
        viewport.zoomTo(Math.max(viewport.getZoom(), closeUp));
        viewport.panTo(new OpenSeadragon.Point(focus.x + 0.5, focus.y + 0.5).divide(slideWidth));
      }
      redraw();
    },
    refresh() {
      painter.forget();
      redraw();
    },
    destroy() {
      cancelAnimationFrame(waiting);
      waiting = -1; // loads that end later draw nothing
      viewer.destroy();
    },
  };
}
