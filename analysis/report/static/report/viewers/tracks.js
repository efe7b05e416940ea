// A video with its tracks drawn over it, or the tracks alone where there is no video.
import { Player, chip, choice, drawScaleBar, freshContext, make, swatch, transport } from "./player.js";

const PATTERN_COLOURS = { progressive: "#009e73", intermediate: "#cc79a7", "non-progressive": "#e69f00" };
const OTHER_COLOURS = ["#56b4e9", "#d55e00", "#f0e442", "#0072b2", "#17becf", "#8c564b", "#b8a800", "#ffffff"];
const NO_PATTERN = "#9aa7b2";
const CLICK_REACH = 14; // screen pixels

/** The last index whose value is at most `value`, or -1. */
function indexAt(values, value) {
  let [low, high] = [0, values.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (values[middle] <= value) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

function unpack({ steps, segments = [], ...track }) {
  const [frames, x, y] = [0, 1, 2].map((offset) => {
    let total = 0;
    return Float64Array.from({ length: steps.length / 3 }, (_, n) => (total += steps[3 * n + offset]) / (offset ? 10 : 1));
  });
  const changes = segments.slice(1).map(([frame], n) => (frame + segments[n][0]) / 2);
  return { ...track, frames, x, y, changes, clusters: segments.map(([, cluster]) => cluster) };
}

function placeAt({ frames, x, y }, frame) {
  const n = Math.max(indexAt(frames, frame), 0);
  const next = Math.min(n + 1, frames.length - 1);
  const share = next > n ? Math.max(frame - frames[n], 0) / (frames[next] - frames[n]) : 0;
  return [x[n] + share * (x[next] - x[n]), y[n] + share * (y[next] - y[n])];
}

export async function mount(element, view, host) {
  const { settings } = view;
  const [left, top, width, height] = settings.box;
  const response = await fetch(host.url(view.files.tracks));
  if (!response.ok) throw new Error("its tracks could not be loaded.");
  const tracks = (await response.json()).map(unpack);
  const colours = new Map(host.labels.map((label) => [label.value, label.colour]));
  const patternColours = settings.patterns.map((name, n) => PATTERN_COLOURS[name] ?? OTHER_COLOURS[n]);
  const hasPatterns = tracks.some((track) => track.clusters.length);
  const hasVideo = Boolean(view.files.video);
  const shown = {
    heads: true,
    numbers: false,
    trails: hasVideo && !settings.followed ? "recent" : "whole",
    colour: settings.followed && hasPatterns ? "pattern" : "grade",
    hidden: new Set(),
  };
  let selected = new Set();

  const video = hasVideo ? make("video", { muted: true, loop: true, playsInline: true, preload: "auto" }) : null;
  const canvas = make("canvas", { tabIndex: 0 });
  canvas.setAttribute("role", "application");
  canvas.setAttribute("aria-label", `Tracks of ${view.source}. Space plays; left and right step; up and down select a track.`);
  const stage = make("div", { className: "tracks-stage" }, ...(video ? [video] : []), canvas);
  stage.style.aspectRatio = `${width} / ${height}`;
  stage.style.maxWidth = `calc(68vh * ${width / height})`;
  const context = canvas.getContext("2d");
  const player = new Player(video, settings, draw);

  const controls = transport(player, settings.fps);
  const legend = make("div", { className: "toolbar" });
  const problem = player.load(() => host.url(view.files.video));
  const change = (name) => (value) => {
    shown[name] = value;
    refresh();
  };
  const layers = make(
    "div",
    { className: "toolbar" },
    ...(video ? [chip("Video", true, (on) => (video.style.visibility = on ? "" : "hidden"))] : []),
    chip("Heads", shown.heads, change("heads")),
    chip("Numbers", shown.numbers, change("numbers")),
    choice("Trails", [["none", "Off"], ["recent", "Recent"], ["whole", "Whole"]], shown.trails, change("trails")),
    ...(hasPatterns ? [choice("Colour", [["grade", "By grade"], ["pattern", "By pattern"]], shown.colour, change("colour"))] : []),
  );
  element.append(make("div", { className: "tracks" }, make("div", { className: "tracks-frame" }, stage), problem, controls.element, layers, legend));

  const labelOf = (finding) => host.corrections.get(finding.key)?.label ?? finding.label;
  const added = () => host.added.filter((finding) => finding.source === view.source);
  const inView = ({ frames }) => frames[0] <= player.frame && player.frame <= frames.at(-1);
  const isDrawn = (track) =>
    selected.has(track.key) || (!shown.hidden.has(labelOf(track)) && (inView(track) || shown.trails === "whole"));

  /** From the recording's pixels to the screen's. A followed cell's path moves with the background. */
  function projection() {
    const zoom = canvas.clientWidth / width;
    const [x, y] = settings.followed ? placeAt(tracks[0], player.frame) : [0, 0];
    const [dx, dy] = settings.followed ? [(width - 1) / 2 - x, (height - 1) / 2 - y] : [-left, -top];
    const point = (x, y) => [(x + dx + 0.5) * zoom, (y + dy + 0.5) * zoom];
    return { zoom, point, back: (x, y) => [x / zoom - dx - 0.5, y / zoom - dy - 0.5] };
  }

  function trailRange(track) {
    if (shown.trails === "whole" || selected.has(track.key)) return [0, track.frames.length - 1];
    if (shown.trails === "none") return [0, -1];
    return [Math.max(indexAt(track.frames, player.frame - player.rate), 0), indexAt(track.frames, player.frame)];
  }

  function colourAt(track, frame) {
    if (shown.colour === "grade") return colours.get(labelOf(track));
    return patternColours[track.clusters[indexAt(track.changes, frame) + 1]] ?? NO_PATTERN;
  }

  function stroke(colour, isSelected) {
    for (const [style, lineWidth] of isSelected ? [["#fff", 4.5], [colour, 2.5]] : [[colour, 1.5]]) {
      Object.assign(context, { strokeStyle: style, lineWidth }).stroke();
    }
  }

  function ring(finding, [x, y], radius, colour) {
    context.beginPath();
    context.arc(x, y, radius, 0, 2 * Math.PI);
    stroke(colour, selected.has(finding.key));
  }

  function drawTrack(track, point, radius) {
    const isSelected = selected.has(track.key);
    const [start, end] = trailRange(track);
    for (let n = start; n < end; ) {
      const colour = colourAt(track, track.frames[n]);
      context.beginPath();
      context.moveTo(...point(track.x[n], track.y[n]));
      do context.lineTo(...point(track.x[++n], track.y[n]));
      while (n < end && colourAt(track, track.frames[n]) === colour);
      stroke(colour, isSelected);
    }
    if (!inView(track)) return;
    const [x, y] = point(...placeAt(track, player.frame));
    if (shown.heads || isSelected) ring(track, [x, y], radius, colourAt(track, player.frame));
    const text = `${shown.numbers || isSelected ? track.name : ""}${shown.colour === "pattern" && track.anomalous ? " !" : ""}`;
    Object.assign(context, { strokeStyle: "#000", lineWidth: 3, fillStyle: "#fff" });
    context.strokeText(text, x + radius + 3, y - radius / 2);
    context.fillText(text, x + radius + 3, y - radius / 2);
  }

  function draw() {
    controls.update();
    freshContext(canvas);
    const { zoom, point } = projection();
    // The ring stands clear of the head, so as not to hide it.
    const radius = Math.max(zoom * (settings.followed ? width / 14 : (settings.head_px ?? 0)), 6);
    const fade = ({ key }) => (context.globalAlpha = host.corrections.get(key)?.excluded ? 0.25 : 1);
    for (const track of tracks.filter(isDrawn).sort((a, b) => selected.has(a.key) - selected.has(b.key))) {
      fade(track);
      drawTrack(track, point, radius);
    }
    context.setLineDash([4, 3]);
    for (const finding of added()) {
      fade(finding);
      ring(finding, point(finding.x, finding.y), radius, colours.get(labelOf(finding)));
    }
    context.setLineDash([]);
    drawScaleBar(canvas, width * (settings.um_per_px ?? 1), settings.um_per_px ? "µm" : "px");
  }

  function refresh() {
    const used = new Set([...tracks, ...added()].map(labelOf));
    const toggle = (value) => (on) => {
      shown.hidden[on ? "delete" : "add"](value);
      draw();
    };
    const byGrade = shown.colour === "grade";
    const grades = host.labels
      .filter(({ value }) => used.has(value))
      .map(({ value, title, colour }) => chip(title, !shown.hidden.has(value), toggle(value), byGrade && colour));
    const patterns = [...settings.patterns.map((name, n) => [name, patternColours[n]]), ["no pattern", NO_PATTERN]];
    const key = patterns.map(([name, colour]) => make("span", { className: "tracks-choice" }, swatch(colour), name));
    legend.replaceChildren(...grades, ...(byGrade ? [] : [...key, make("span", { className: "tracks-choice" }, "! anomalous")]));
    draw();
  }

  function nearest(clickX, clickY) {
    const { zoom, point } = projection();
    let best = { key: null, distance: CLICK_REACH };
    const consider = (key, [x, y], bonus) => {
      const distance = Math.hypot(x - clickX, y - clickY) - bonus;
      if (distance < best.distance) best = { key, distance };
    };
    const headBonus = Math.max((zoom * (settings.head_px ?? 0)) / 2, 6); // a head wins over a trail that crosses it
    for (const track of tracks.filter(isDrawn)) {
      if (inView(track)) consider(track.key, point(...placeAt(track, player.frame)), headBonus);
      const [start, end] = trailRange(track);
      for (let n = start; n <= end; n++) consider(track.key, point(track.x[n], track.y[n]), 0);
    }
    for (const finding of added()) consider(finding.key, point(finding.x, finding.y), headBonus);
    return best.key;
  }

  function selectNext(step) {
    const choices = tracks.filter(isDrawn);
    const current = choices.findIndex(({ key }) => selected.has(key));
    if (choices.length) host.select(choices.at((current < 0 ? Math.min(step, 0) : current + step) % choices.length).key);
  }

  canvas.addEventListener("click", ({ offsetX, offsetY, shiftKey, ctrlKey, metaKey }) => {
    const [x, y] = projection().back(offsetX, offsetY);
    if (host.adding) host.add({ source: view.source, x, y, frame: player.frame });
    else host.select(nearest(offsetX, offsetY), { additive: shiftKey || ctrlKey || metaKey });
  });
  player.listen(canvas, { ArrowUp: () => selectNext(-1), ArrowDown: () => selectNext(1) });
  const resizing = new ResizeObserver(draw);
  resizing.observe(stage);
  refresh();

  return {
    showSelection(keys, focus) {
      selected = new Set(keys);
      const track = tracks.find(({ key }) => key === focus?.key);
      if (focus?.frame != null && !(track && inView(track))) player.seek(focus.frame);
      draw();
    },
    refresh,
    destroy() {
      player.destroy();
      resizing.disconnect();
    },
  };
}
