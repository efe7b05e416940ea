// @ts-check
// Looking at crossings, and swapping two animals' identities from a frame on.
/** @import {Edits} from "../../report/tools/edits.js" */
/** @import {Player} from "../../report/tools/player.js" */
import { button, chip, choice, element, fill } from "../../report/dom.js";

const MOST_LISTED = 500;
const BEFORE_CROSSING_S = 0.3;

/** @typedef {[frame: number, first: number, second: number, isDoubtful: boolean]} Crossing */

export class IdentityTool {
  title = "Identities";
  controls = element("div", { class: "toolbar" });
  /** @type {Crossing | null} */
  crossing = null;
  /** @type {[since: number, first: number, second: number][]} those that wait for a new run */
  #swaps = [];

  /**
   * @param {string[]} names
   * @param {Crossing[]} crossings
   * @param {Player} player
   * @param {Edits} edits
   */
  constructor(names, crossings, player, edits) {
    this.names = names;
    this.crossings = crossings;
    this.player = player;
    this.edits = edits;
  }

  /**
   * Which name the track `animal` has at a frame, once the waiting swaps are made.
   * @type {(animal: number, frame: number) => number}
   */
  identity = (animal, frame) => {
    const waiting = this.edits.changed.has("swaps") ? this.#swaps : [];
    return waiting.reduce((now, [since, a, b]) => (frame < since ? now : now === a ? b : now === b ? a : now), animal);
  };

  reset() {
    this.#look(null);
  }

  #look(/** @type {Crossing | null} */ crossing) {
    const { names, crossings, player } = this;
    this.crossing = crossing;
    const pair = crossing ? [crossing[1], crossing[2]].map((animal) => this.identity(animal, crossing[0])) : [0, 1];
    if (crossing) {
      player.pause();
      player.seek(crossing[0] - Math.round(BEFORE_CROSSING_S * player.rate));
    }
    const listed = crossings.toSorted((a, b) => Number(b[3]) - Number(a[3])).slice(0, MOST_LISTED);
    /** @type {[Crossing | null, string][]} */
    const options = listed.map((one) => [
      one,
      `${one[3] ? "Doubtful: " : ""}frame ${one[0]}, ${names[one[1]]} and ${names[one[2]]}`,
    ]);
    options.unshift([null, `${crossings.filter((one) => one[3]).length} doubtful of ${crossings.length}`]);
    fill(
      this.controls,
      crossings.length > 0 && choice("Crossing", options, crossing, (chosen) => this.#look(chosen)),
      ["Swap", "with"].map((title, side) =>
        choice(title, [...names.entries()], pair[side], (animal) => pair.splice(side, 1, animal)),
      ),
      button(`Swap from ${crossing ? `frame ${crossing[0]}` : "this frame"} on`, () =>
        this.#swap(crossing?.[0] ?? player.frame, pair),
      ),
      crossings.some((one) => one[3]) &&
        chip("All checked", this.edits.text("identities_checked") === "true", (on) =>
          this.edits.set("identities_checked", on),
        ),
    );
  }

  /** @type {(since: number, pair: number[]) => void} */
  #swap = (since, [first, second]) => {
    if (first === second) return;
    if (!this.edits.changed.has("swaps")) this.#swaps = [];
    this.#swaps.push([since, first, second]);
    const typed = `${since}: ${this.names[first]}, ${this.names[second]}`;
    this.edits.set("swaps", [this.edits.text("swaps"), typed].filter(Boolean).join("; "));
  };
}
