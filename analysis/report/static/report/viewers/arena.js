// A group of animals over their video or in their arena, beside a simulated group if there is one.
import { editor } from "./arena_editor.js";
import { Poses, paint } from "./arena_stage.js";
import { Player, chip, choice, drawScaleBar, freshContext, make, swatch, transport } from "./player.js";

const CLICK_REACH = 24; // screen pixels
const BEFORE_CROSSING_S = 0.3;

async function fetched(host, path) {
  const response = await fetch(host.url(path));
  if (!response.ok) throw new Error("its tracks could not be loaded.");
  return response;
}

export async function mount(element, view, host) {
  const { settings, files } = view;
  const { names } = settings;
  const [left, top, width, height] = settings.box;
  const load = async (path) => path && new Poses(await (await fetched(host, path)).arrayBuffer(), settings);
  const [real, simulated, events] = await Promise.all([load(files.poses), load(files.simulated), fetched(host, files.events).then((r) => r.json())]);
  const bouts = events.bouts.map(([name, start, end, label]) => ({ key: `${name}:${start}`, animal: names.indexOf(name), start, end, label }));
  const crossings = events.crossings.map(([frame, first, second, doubtful]) => ({ frame, first, second, doubtful }));
  const labelColours = new Map(host.labels.map(({ value, colour }) => [value, colour]));
  const shown = { skeletons: true, names: true, trail: 1, rays: -1 };
  let selected = [];

  function makeStage(title, ...beneath) {
    const canvas = make("canvas", { tabIndex: 0, role: "application", ariaLabel: `${title} animals. Space plays; left and right step.` });
    const stage = make("div", { className: "tracks-stage" }, ...beneath, canvas);
    if (simulated) stage.append(make("span", { className: "arena-title" }, title));
    Object.assign(stage.style, { aspectRatio: `${width} / ${height}`, maxWidth: `calc(62vh * ${width / height})` });
    return { canvas, stage };
  }

  const video = files.video ? make("video", { muted: true, loop: true, playsInline: true, preload: "auto" }) : null;
  const stages = [{ poses: real, ...makeStage("Real", ...(video ? [video] : [])) }];
  if (simulated) stages.push({ poses: simulated, ...makeStage("Simulated") });
  const player = new Player(video, settings, draw);
  const controls = transport(player, settings.fps);
  const ethogram = make("canvas", { className: "arena-ethogram", role: "img", ariaLabel: "Each animal's bouts over time" });
  ethogram.style.height = `${Math.min(Math.max(8 * names.length, 24), 120)}px`;
  const strips = make("canvas");
  const edits = editor({
    settings,
    crossings,
    rerun: host.rerun,
    frame: () => player.frame,
    redraw: draw,
    showCrossing(frame) {
      player.pause();
      player.seek(frame - Math.round(BEFORE_CROSSING_S * player.rate));
    },
  });
  const change = (name, read = (value) => value) => (value) => {
    shown[name] = read(value);
    draw();
  };
  const layers = [
    ...(video ? [chip("Video", true, (on) => (video.style.visibility = on ? "" : "hidden"))] : []),
    chip("Skeletons", shown.skeletons, change("skeletons")),
    chip("Names", shown.names, change("names")),
    choice("Trails", [[0, "Off"], [1, "Short"], [10, "Long"]], shown.trail, change("trail", Number)),
    choice("Rays of", [[-1, "None"], ...names.map((name, n) => [n, name])], shown.rays, change("rays", Number)),
  ];
  const legend = host.labels.map(({ title, colour }) => make("span", { className: "tracks-choice" }, swatch(colour), title));
  element.append(
    make(
      "div",
      { className: "tracks arena" },
      make("div", { className: "tracks-frame" }, ...stages.map(({ stage }) => stage)),
      player.load(() => host.url(files.video)),
      controls.element,
      ethogram,
      make("div", { className: "toolbar" }, ...legend),
      make("div", { className: "toolbar" }, ...layers),
      edits.element,
    ),
  );

  function draw() {
    controls.update();
    const now = player.frame - player.first;
    for (const { canvas, poses } of stages) {
      const isReal = poses === real;
      paint(freshContext(canvas), canvas.clientWidth / width, {
        settings,
        poses,
        frame: now % poses.frames,
        shown: { ...shown, trail: Math.round(shown.trail * player.rate) },
        outlines: edits.outlines(),
        identity: (animal, frame) => (isReal ? edits.identity(animal, frame + player.first) : animal),
        highlights: isReal ? selected.map(({ animal, start, end }) => [animal, start - player.first, end - player.first]) : [],
        rings: isReal ? edits.watched() : [],
        marks: isReal ? host.added.filter(({ frame }) => Math.abs(frame - player.frame) <= player.rate) : [],
      });
      drawScaleBar(canvas, width * settings.scale, settings.unit);
    }
    const context = freshContext(ethogram);
    if (strips.width) context.drawImage(strips, 0, 0, ethogram.clientWidth, ethogram.clientHeight);
    context.fillRect((now / settings.frames) * ethogram.clientWidth - 1, 0, 2, ethogram.clientHeight);
  }

  function refresh() {
    Object.assign(strips, { width: ethogram.clientWidth * devicePixelRatio, height: ethogram.clientHeight * devicePixelRatio });
    const context = strips.getContext("2d");
    context.scale(strips.width / settings.frames, strips.height / names.length);
    for (const { key, animal, start, end, label } of bouts) {
      const correction = host.corrections.get(key);
      context.fillStyle = labelColours.get(correction?.label ?? label);
      if (!correction?.excluded) context.fillRect(start - player.first, animal, end - start, 0.88);
    }
    draw();
  }

  function selectBout(animal, { shiftKey, ctrlKey, metaKey }) {
    const bout = bouts.findLast((b) => b.animal === animal && b.start <= player.frame && player.frame <= b.end);
    host.select(bout?.key, { additive: shiftKey || ctrlKey || metaKey });
  }

  stages[0].canvas.addEventListener("click", (event) => {
    const zoom = stages[0].canvas.clientWidth / width;
    const [x, y] = [left + event.offsetX / zoom, top + event.offsetY / zoom];
    if (edits.takeClick(x, y)) return;
    if (host.adding) return host.add({ source: view.source, x, y, frame: player.frame });
    const apart = names.map((_, animal) => {
      const place = real.node(player.frame - player.first, animal);
      return place ? Math.hypot(place[0] - x, place[1] - y) : Infinity;
    });
    const least = Math.min(...apart);
    selectBout(least < Math.max(CLICK_REACH / zoom, settings.size / 2) ? apart.indexOf(least) : -1, event);
  });
  ethogram.addEventListener("click", (event) => {
    player.seek(player.first + (event.offsetX / ethogram.clientWidth) * settings.frames);
    selectBout(Math.floor((event.offsetY / ethogram.clientHeight) * names.length), event);
  });
  for (const { canvas } of stages) player.listen(canvas);
  const resizing = new ResizeObserver(refresh);
  resizing.observe(ethogram);
  refresh();

  return {
    showSelection(keys, focus) {
      const wanted = new Set(keys);
      selected = bouts.filter(({ key }) => wanted.has(key));
      const [only, more] = selected;
      if (focus?.frame != null) player.seek(focus.frame);
      else if (only && !more && (player.frame < only.start || player.frame > only.end)) player.seek(only.start);
      draw();
    },
    refresh,
    destroy() {
      player.destroy();
      resizing.disconnect();
    },
  };
}
