// @ts-check
// A clock that follows a video, or runs alone where there is none, with its controls.
/** @import {Modifiers} from "../types.js" */
import { button, choice, element } from "../dom.js";
import { clamp } from "./geometry.js";

const SPEEDS = [0.1, 0.25, 0.5, 1, 2];
const UNKNOWN_RATE = 30;
const PLAYBACK_RATES = /** @type {const} */ ([0.0625, 16]); // browsers refuse others

/** @typedef {{first_frame: number, frames: number, fps: number | null, video_rate: number | null}} Timing */

export class Player {
  playing = false;
  speed = 1;
  #request = 0;
  #play = button("Play", () => this.toggle(), { class: "button quiet play" });
  #clock = element("span", { class: "clock" });

  /**
   * @param {string | undefined} url of the video
   * @param {Timing} timing
   * @param {() => void} onFrame
   */
  constructor(url, { first_frame, frames, fps, video_rate }, onFrame) {
    this.onFrame = onFrame;
    this.first = first_frame;
    this.last = first_frame + frames - 1;
    this.position = first_frame;
    this.fps = fps;
    this.videoRate = video_rate ?? UNKNOWN_RATE;
    this.rate = fps ?? this.videoRate;
    this.problem = element(
      "p",
      { class: "notice warning", hidden: true },
      "This browser cannot play the video, so the tracks are shown alone.",
    );
    /** @type {HTMLVideoElement | null} */
    this.video = url ? this.#open(url) : null;
    const range = { type: "range", min: this.first, max: this.last, "aria-label": "Frame" };
    this.scrubber = element("input", { ...range, oninput: () => this.seek(this.scrubber.valueAsNumber) });
    const speeds = SPEEDS.map((speed) => /** @type {[number, string]} */ ([speed, `${speed}×`]));
    const speed = choice("Speed", speeds, 1, (chosen) => this.#setSpeed(chosen));
    this.controls = element("div", { class: "toolbar transport" }, this.#play, this.scrubber, this.#clock, speed);
    /** @type {Record<string, (modifiers: Modifiers) => void>} */
    this.keys = {
      " ": () => this.toggle(),
      ArrowLeft: ({ shiftKey }) => this.step(shiftKey ? -10 : -1),
      ArrowRight: ({ shiftKey }) => this.step(shiftKey ? 10 : 1),
    };
    this.#showControls();
  }

  get frame() {
    return Math.floor(this.position);
  }

  seek(/** @type {number} */ frame) {
    this.#show(frame);
    if (this.video) this.video.currentTime = (this.frame + 0.5) / this.videoRate;
  }

  play() {
    this.playing = true;
    this.#setSpeed(this.speed);
    this.video?.play().catch(() => {}); // a pause may come first
    let before = performance.now();
    const tick = () => {
      const now = performance.now();
      const next = this.position + ((now - before) / 1000) * this.rate * this.speed;
      before = now;
      if (!this.video) this.#show(next >= this.last + 1 ? this.first : next);
      this.#request = requestAnimationFrame(tick);
    };
    tick();
    this.#showControls();
  }

  pause() {
    this.playing = false;
    cancelAnimationFrame(this.#request);
    this.video?.pause();
    this.seek(this.frame);
  }

  toggle() {
    if (this.playing) this.pause();
    else this.play();
  }

  step(/** @type {number} */ frames) {
    this.pause();
    this.seek(this.frame + frames);
  }

  destroy() {
    this.pause();
    this.video?.removeAttribute("src");
    this.video?.load();
  }

  #open(/** @type {string} */ url) {
    const video = element("video", { loop: true, playsinline: true, preload: "auto", src: url });
    video.muted = true;
    // This callback names the picture that is on screen; `currentTime` can be a frame or two ahead of it.
    /** @type {VideoFrameRequestCallback} */
    const follow = (_, { mediaTime }) => {
      const frame = Math.round(mediaTime * this.videoRate);
      // The video may be longer than the part that was analysed.
      if (this.playing && !video.seeking && (frame < this.first || frame > this.last)) this.seek(this.first);
      else if (this.playing) this.#show(frame);
      video.requestVideoFrameCallback(follow);
    };
    video.requestVideoFrameCallback(follow);
    video.addEventListener("loadedmetadata", () => this.frame && this.seek(this.frame));
    video.addEventListener("error", () => {
      [this.video, this.problem.hidden] = [null, false];
    });
    return video;
  }

  #show(/** @type {number} */ position) {
    this.position = clamp(position, this.first, this.last + 0.99);
    this.#showControls();
    this.onFrame();
  }

  #setSpeed(/** @type {number} */ speed) {
    this.speed = speed;
    if (this.video) this.video.playbackRate = clamp((speed * this.rate) / this.videoRate, ...PLAYBACK_RATES);
  }

  /** Time counts from the first analysed frame, as it does in the tables. */
  #showControls() {
    this.#play.textContent = this.playing ? "Pause" : "Play";
    this.scrubber.value = String(this.frame);
    const time = this.fps ? ` · ${((this.frame - this.first) / this.fps).toFixed(2)} s` : "";
    this.#clock.textContent = `Frame ${this.frame}${time}`;
  }
}
