// Drawing the arena and zones, and swapping identities. Each becomes the text of a parameter, for a new run.
import { choice, make } from "./player.js";

const MOST_LISTED = 500;

export function editor({ settings, crossings, rerun, frame, redraw, showCrossing }) {
  const { names, given } = settings;
  let edits = { arena: null, zones: new Map(), swaps: [] };
  let drawing = null;
  let crossing = null;

  const button = (text, onclick, quiet = true) => make("button", { type: "button", className: quiet ? "button quiet" : "button", onclick }, text);
  const digits = Math.max(3 - Math.floor(Math.log10(settings.box[2])), 0);
  const written = (corners) => corners.map((corner) => corner.map((value) => value.toFixed(digits)).join(",")).join(" ");

  /** Which name the track `animal` has at a frame, once the waiting swaps are made. */
  function identity(animal, at) {
    return edits.swaps.reduce((now, [since, a, b]) => (at < since ? now : now === a ? b : now === b ? a : now), animal);
  }

  function parameters() {
    const changed = {};
    if (edits.arena) changed.arena = written(edits.arena);
    if (edits.zones.size) {
      const kept = given.zones.split(";").filter((zone) => zone.trim() && !edits.zones.has(zone.slice(0, zone.lastIndexOf(":")).trim()));
      changed.zones = [...kept.map((zone) => zone.trim()), ...[...edits.zones].map(([name, corners]) => `${name}: ${written(corners)}`)].join("; ");
    }
    if (edits.swaps.length) {
      changed.swaps = [given.swaps, ...edits.swaps.map(([since, a, b]) => `${since}: ${names[a]}, ${names[b]}`)].filter(Boolean).join("; ");
    }
    return changed;
  }

  const zoneName = make("input", { type: "text", placeholder: "Name of the zone", ariaLabel: "Name of the zone", maxLength: 60, size: 14 });
  const finish = button("Finish", () => {
    const name = zoneName.value.replace(/[;:]/g, " ").trim() || `zone ${Object.keys(settings.zones).length + edits.zones.size + 1}`;
    if (drawing.isZone) edits.zones.set(name, drawing.corners);
    else edits.arena = drawing.corners;
    startDrawing(null);
  }, false);
  const hint = make("span", { className: "muted" }, "Click each corner in turn.");
  const whileDrawing = make("div", { className: "toolbar" }, hint, zoneName, finish, button("Cancel", () => startDrawing(null)));
  const tools = make("div", { className: "toolbar" }, button("Draw the arena", () => startDrawing({ isZone: false })), button("Draw a zone", () => startDrawing({ isZone: true })));

  function startDrawing(what) {
    drawing = what && { ...what, corners: [] };
    zoneName.value = "";
    update();
  }

  const pickers = ["Swap", "with"].map((title, n) => choice(title, names.map((name, animal) => [animal, name]), n, () => {}));
  const picked = pickers.map((picker) => picker.querySelector("select"));
  const swap = button("", () => {
    const pair = picked.map(({ value }) => Number(value));
    if (pair[0] !== pair[1]) edits.swaps.push([crossing?.frame ?? frame(), ...pair]);
    update();
  });
  const listed = crossings.toSorted((a, b) => b.doubtful - a.doubtful).slice(0, MOST_LISTED);
  const titles = listed.map((c, n) => [n, `${c.doubtful ? "Doubtful: " : ""}frame ${c.frame}, ${names[c.first]} and ${names[c.second]}`]);
  const doubtful = crossings.filter((c) => c.doubtful).length;
  const crossingPicker = choice("Crossing", [[-1, `${doubtful} doubtful of ${crossings.length}`], ...titles], -1, (index) => {
    crossing = listed[index] ?? null;
    if (crossing) {
      [picked[0].value, picked[1].value] = [crossing.first, crossing.second].map((animal) => identity(animal, crossing.frame));
      showCrossing(crossing.frame);
    }
    update();
  });
  const swapping = make("div", { className: "toolbar", hidden: names.length < 2 }, ...(crossings.length ? [crossingPicker] : []), ...pickers, swap);
  const waiting = make("div", { className: "notice", role: "status" });

  function update() {
    [tools.hidden, whileDrawing.hidden, zoneName.hidden] = [Boolean(drawing), !drawing, !drawing?.isZone];
    finish.disabled = !(drawing?.corners.length > 2);
    swap.textContent = crossing ? `Swap from frame ${crossing.frame} on` : "Swap from this frame on";
    const changed = parameters();
    const settingsText = Object.entries(changed).map(([name, text]) => `--set '${name}=${text.replaceAll("'", "'\\''")}'`).join(" ");
    const discard = button("Discard", () => {
      edits = { arena: null, zones: new Map(), swaps: [] };
      update();
    });
    waiting.hidden = !settingsText;
    waiting.replaceChildren(
      rerun
        ? make("p", {}, `The measures do not yet follow your changes to: ${Object.keys(changed).join(", ")}.`)
        : make("p", {}, "For the measures to follow, analyse again with ", make("code", {}, settingsText)),
      make("div", { className: "toolbar" }, ...(rerun ? [button("Analyse again", () => rerun(changed), false)] : []), discard),
    );
    if (element.isConnected) redraw();
  }

  const element = make("div", { className: "arena-edits" }, swapping, tools, whileDrawing, waiting);
  update();
  return {
    element,
    identity,
    watched: () => (crossing ? [crossing.first, crossing.second] : []),
    outlines: () => [
      { corners: edits.arena ?? settings.arena, dashed: settings.estimated && !edits.arena },
      ...[...new Map([...Object.entries(settings.zones), ...edits.zones])].map(([name, corners]) => ({ name, corners })),
      ...(drawing ? [{ corners: drawing.corners, open: true }] : []),
    ],
    takeClick(x, y) {
      if (!drawing) return false;
      drawing.corners.push([x, y]);
      update();
      return true;
    },
  };
}
