// What the viewers of moving things share: a clock that follows a video, and its controls.

const SPEEDS = [0.1, 0.25, 0.5, 1, 2];
const UNKNOWN_RATE = 30;

export function make(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export function swatch(colour) {
  const dot = make("span", { className: "swatch" });
  dot.style.background = colour;
  return dot;
}

export function choice(title, options, value, onChange) {
  const select = make("select", {}, ...options.map(([value, text]) => make("option", { value }, text)));
  select.value = value;
  select.addEventListener("change", () => onChange(select.value));
  return make("label", { className: "tracks-choice" }, title, select);
}

export function chip(title, checked, onChange, colour) {
  const box = make("input", { type: "checkbox", checked });
  box.addEventListener("change", () => onChange(box.checked));
  return make("label", { className: "chip" }, box, ...(colour ? [swatch(colour)] : []), title);
}

/** Keeps the frame number, by the video's own clock where there is one. */
export class Player {
  playing = false;
  speed = 1;

  constructor(video, settings, onFrame) {
    Object.assign(this, { video, onFrame, videoRate: settings.video_rate, first: settings.first_frame });
    this.last = this.first + settings.frames - 1;
    this.position = this.first;
    this.rate = settings.fps ?? settings.video_rate ?? UNKNOWN_RATE;
    // This callback names the picture that is on screen; `currentTime` can be a frame or two ahead of it.
    const follow = (_, { mediaTime }) => {
      const frame = Math.round(mediaTime * this.videoRate);
      // The video may be longer than the part that was analysed.
      if (this.playing && !video.seeking && (frame < this.first || frame > this.last)) this.seek(this.first);
      else if (this.playing) this.show(frame);
      video.requestVideoFrameCallback(follow);
    };
    video?.requestVideoFrameCallback?.(follow);
  }

  get frame() {
    return Math.floor(this.position);
  }

  show(position) {
    this.position = Math.min(Math.max(position, this.first), this.last + 0.99);
    this.onFrame();
  }

  seek(frame) {
    this.show(frame);
    if (this.video) this.video.currentTime = (this.frame + 0.5) / this.videoRate;
  }

  setSpeed(speed) {
    this.speed = speed;
    // Browsers refuse rates outside these.
    if (this.video) this.video.playbackRate = Math.min(Math.max((speed * this.rate) / this.videoRate, 0.0625), 16);
  }

  play() {
    this.playing = true;
    this.setSpeed(this.speed);
    this.video?.play().catch(() => {});
    let before = performance.now();
    const tick = () => {
      const now = performance.now();
      const next = this.position + ((now - before) / 1000) * this.rate * this.speed;
      before = now;
      if (!this.video) this.show(next >= this.last + 1 ? this.first : next);
      else if (!this.video.requestVideoFrameCallback) this.show(this.video.currentTime * this.videoRate);
      this.request = requestAnimationFrame(tick);
    };
    tick();
    this.onFrame();
  }

  pause() {
    this.playing = false;
    cancelAnimationFrame(this.request);
    this.video?.pause();
    this.seek(this.frame);
  }

  toggle() {
    if (this.playing) this.pause();
    else this.play();
  }

  step(frames) {
    this.pause();
    this.seek(this.frame + frames);
  }

  /** Space plays, and left and right step. `more` maps other keys to actions. */
  listen(element, more = {}) {
    element.addEventListener("keydown", (event) => {
      const frames = event.shiftKey ? 10 : 1;
      const action = { " ": () => this.toggle(), ArrowLeft: () => this.step(-frames), ArrowRight: () => this.step(frames), ...more }[event.key];
      if (!action) return;
      event.preventDefault();
      event.stopPropagation();
      action();
    });
  }

  /** Gives a notice that shows itself if the video cannot be played. */
  load(url) {
    const problem = make("p", { className: "notice warning", hidden: true }, "This browser cannot play the video, so the tracks are shown alone.");
    this.video?.addEventListener("error", () => {
      [this.video, problem.hidden] = [null, false];
    });
    if (this.video) this.video.src = url();
    if (this.first) this.video?.addEventListener("loadedmetadata", () => this.seek(this.frame), { once: true });
    return problem;
  }

  destroy() {
    this.pause();
    this.video?.removeAttribute("src");
    this.video?.load();
  }
}

/** The play button, scrubber, clock and speed. Call `update` on each frame. */
export function transport(player, fps) {
  const play = make("button", { type: "button", className: "button quiet tracks-play", onclick: () => player.toggle() });
  const scrubber = make("input", { type: "range", className: "tracks-scrubber", min: player.first, max: player.last, ariaLabel: "Frame" });
  scrubber.addEventListener("input", () => player.seek(Number(scrubber.value)));
  const clock = make("span", { className: "tracks-clock" });
  const speed = choice("Speed", SPEEDS.map((s) => [s, `${s}×`]), 1, (value) => player.setSpeed(Number(value)));
  return {
    element: make("div", { className: "toolbar" }, play, scrubber, clock, speed),
    update() {
      play.textContent = player.playing ? "Pause" : "Play";
      scrubber.value = player.frame;
      clock.textContent = `Frame ${player.frame}${fps ? ` · ${(player.frame / fps).toFixed(2)} s` : ""}`;
    },
  };
}

/** A cleared context whose units are CSS pixels. */
export function freshContext(canvas) {
  const size = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
  const context = canvas.getContext("2d");
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, canvas.clientWidth, canvas.clientHeight);
  return Object.assign(context, { lineJoin: "round", font: "600 12px system-ui, sans-serif" });
}

/** `across` is the length, in `unit`, that the canvas is wide. */
export function drawScaleBar(canvas, across, unit) {
  const power = 10 ** Math.floor(Math.log10(across / 6));
  const length = power * [5, 2, 1].find((step) => step * power <= across / 6);
  const context = Object.assign(canvas.getContext("2d"), { globalAlpha: 1, fillStyle: "#fff" });
  context.fillRect(12, canvas.clientHeight - 14, (length / across) * canvas.clientWidth, 3);
  context.fillText(`${Number(length.toPrecision(1))} ${unit}`, 12, canvas.clientHeight - 20);
}
