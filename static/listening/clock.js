// A trial's response time: from its first play to its answer, less any breaks.

import { recall, remember } from "./memory.js";

const BREAK_MS = 120_000; // With no sound, key or click for this long, the listener was away.

export class Clock {
  constructor(audio) {
    this.audio = audio;
    const tick = () => this.tick();
    for (const name of ["pointerdown", "keydown", "input", "pagehide", "visibilitychange"]) {
      addEventListener(name, tick, { capture: true });
    }
    for (const name of ["playing", "timeupdate", "pause"]) audio.addEventListener(name, tick);
  }

  // With no token, the clock stops.
  follow(token) {
    Object.assign(this, { token, since: null });
    this.tick();
  }

  // Adds the time since the last sound, key or click, and returns the total in seconds.
  tick() {
    if (!this.token) return 0;
    const now = performance.now();
    let { plays = 0, seconds = 0 } = recall(this.token);
    if (this.since !== null && now - this.since < BREAK_MS) {
      seconds += (now - this.since) / 1000;
      remember(this.token, { seconds });
    }
    const present = !document.hidden || !this.audio.paused;
    this.since = plays && present ? now : null;
    return seconds;
  }
}
