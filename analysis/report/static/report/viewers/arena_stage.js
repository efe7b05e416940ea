// Drawing one frame of a group. `analysis/behavior/report/viewer.py` says how poses are packed.

const MISSING = 65535;
const TURN_STEPS = 32767;

export class Poses {
  constructor(buffer, { box, names, nodes, centre }) {
    Object.assign(this, { values: new Uint16Array(buffer), box, centre, animals: names.length, width: 1 + 2 * nodes });
    this.frames = this.values.length / (this.width * this.animals);
  }

  node(frame, animal, node = this.centre) {
    const at = (frame * this.animals + animal) * this.width + 1 + 2 * node;
    if (this.values[at] === MISSING) return null;
    return [0, 1].map((axis) => this.box[axis] + ((3 * this.values[at + axis]) / (MISSING - 1) - 1) * this.box[2 + axis]);
  }

  state(frame, animal) {
    const packed = this.values[(frame * this.animals + animal) * this.width];
    return { heading: packed >> 1 === TURN_STEPS ? null : ((packed >> 1) / TURN_STEPS) * 2 * Math.PI, filled: packed & 1 };
  }
}

const towards = ([x, y], angle, distance) => [x + distance * Math.cos(angle), y + distance * Math.sin(angle)];

function distanceToWall([x, y], angle, corners, reach) {
  const [dx, dy] = [Math.cos(angle), Math.sin(angle)];
  const hits = corners.map(([ax, ay], n) => {
    const [ex, ey] = [corners.at(n - 1)[0] - ax, corners.at(n - 1)[1] - ay];
    const [along, share] = [(ax - x) * ey - (ay - y) * ex, (ax - x) * dy - (ay - y) * dx].map((v) => v / (dx * ey - dy * ex));
    return along >= 0 && share >= 0 && share <= 1 ? along : reach;
  });
  return Math.min(reach, ...hits);
}

export function paint(context, zoom, { settings, poses, frame, shown, outlines, identity, highlights, rings, marks }) {
  const onScreen = ([x, y]) => [(x - settings.box[0]) * zoom, (y - settings.box[1]) * zoom];
  const colourOf = (animal) => settings.colours[identity(animal, frame) % settings.colours.length];

  /** A missing place breaks the line. */
  function line(places, strokeStyle, lineWidth, dashes = []) {
    context.beginPath();
    places.forEach((place, n) => place && context[places[n - 1] ? "lineTo" : "moveTo"](...onScreen(place)));
    context.setLineDash(dashes);
    Object.assign(context, { strokeStyle, lineWidth }).stroke();
    context.setLineDash([]);
  }

  function circle(place, radius, colour, solid) {
    context.beginPath();
    context.arc(...onScreen(place), radius, 0, 2 * Math.PI);
    Object.assign(context, { fillStyle: colour, strokeStyle: colour, lineWidth: 1.5 })[solid ? "fill" : "stroke"]();
  }

  function label(text, place) {
    const [x, y] = onScreen(place);
    Object.assign(context, { strokeStyle: "#000", lineWidth: 3, fillStyle: "#fff" });
    context.strokeText(text, x + 7, y + 14);
    context.fillText(text, x + 7, y + 14);
  }

  const path = (animal, start, end) => Array.from({ length: end - start + 1 }, (_, n) => poses.node(start + n, animal));

  function drawRays(animal) {
    const [place, { heading }] = [poses.node(frame, animal), poses.state(frame, animal)];
    if (!place || heading === null) return;
    const { wall: [count, field], agent: [sectors, seen], reach } = settings.rays;
    for (let n = 0; n < count; n++) {
      const angle = heading + field * (n / (count - 1) - 0.5);
      line([place, towards(place, angle, distanceToWall(place, angle, settings.arena, reach))], "#ffd166", 1);
    }
    const nearest = new Map();
    settings.names.forEach((_, other) => {
      const there = other !== animal && poses.node(frame, other);
      if (!there) return;
      const [dx, dy] = [there[0] - place[0], there[1] - place[1]];
      const bearing = Math.atan2(dy, dx) - heading;
      const sector = Math.floor((Math.atan2(Math.sin(bearing), Math.cos(bearing)) / seen + 0.5) * sectors);
      if (sector >= 0 && sector < sectors) nearest.set(sector, Math.min(Math.hypot(dx, dy), nearest.get(sector) ?? reach));
    });
    for (const [sector, distance] of nearest) {
      context.beginPath();
      context.moveTo(...onScreen(place));
      context.arc(...onScreen(place), distance * zoom, ...[0, 1].map((side) => heading + seen * ((sector + side) / sectors - 0.5)));
      Object.assign(context, { fillStyle: "#ff5d7380" }).fill();
    }
  }

  function drawAnimal(animal) {
    const [place, colour, { heading, filled }] = [poses.node(frame, animal), colourOf(animal), poses.state(frame, animal)];
    if (shown.trail) line(path(animal, Math.max(frame - shown.trail, 0), frame), `${colour}b0`, 1.5);
    if (!place) return;
    if (shown.skeletons) {
      const dashes = filled ? [3, 3] : [];
      const head = settings.head === null ? heading !== null && towards(place, heading, settings.size / 2) : poses.node(frame, animal, settings.head);
      for (const edge of settings.edges) line(edge.map((node) => poses.node(frame, animal, node)), colour, 2, dashes);
      if (settings.head === null) line([place, head], colour, 2, dashes);
      circle((settings.head !== null && head) || place, 3, colour, !filled);
    }
    if (shown.names) label(settings.names[identity(animal, frame)], place);
  }

  for (const { name, corners, dashed, open } of outlines) {
    line(open ? corners : [...corners, corners[0]], open ? "#ffd166" : "#7fd8e6", name ? 1 : 2, dashed ? [6, 5] : []);
    if (open) for (const corner of corners) circle(corner, 3, "#ffd166", true);
    else if (name) label(name, corners[0]);
  }
  if (shown.rays >= 0) drawRays(shown.rays);
  for (const [animal, start, end] of highlights) line(path(animal, start, end), "#fff", 4);
  settings.names.forEach((_, animal) => drawAnimal(animal));
  const ringed = [...rings, ...highlights.filter(([, start, end]) => start <= frame && frame <= end).map(([animal]) => animal)];
  for (const place of [...ringed.map((animal) => poses.node(frame, animal)), ...marks.map(({ x, y }) => [x, y])]) {
    if (place) circle(place, Math.max(0.7 * settings.size * zoom, 9), "#fff", false);
  }
}
