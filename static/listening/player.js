// Plays one trial's sound. A media element is used, and only inside a click: every browser allows
// that, resamples it for any device, and plays it with an iPhone's ring switch off.
//
// A play runs to the end before another can start. One that a reload cuts short is carried on from
// its `position`, which is null between plays, so a limit on plays is a limit on what is heard.

import { recall, remember } from "./memory.js";
import { wording } from "./wording.js";

export class Player {
  constructor(box) {
    this.button = box.querySelector(".play");
    this.bar = box.querySelector("progress");
    this.note = box.querySelector(".note");
    this.audio = box.querySelector("audio");
    this.button.addEventListener("click", () => this.press());
    this.audio.addEventListener("play", () => this.draw());
    this.audio.addEventListener("playing", () => this.started());
    this.audio.addEventListener("timeupdate", () => this.moved());
    this.audio.addEventListener("pause", () => this.paused());
    this.audio.addEventListener("error", () => this.failed());
    addEventListener("pagehide", () => this.stop());
    addEventListener("storage", () => this.trial && this.draw());
  }

  expect(trial) {
    this.stop();
    if (this.address) URL.revokeObjectURL(this.address);
    Object.assign(this, { trial, address: null, trouble: "" });
    const here = this.state;
    const further = (trial.position ?? Infinity) > (here.position ?? Infinity);
    if (trial.plays > here.plays || (trial.plays === here.plays && further)) {
      remember(trial.token, { plays: trial.plays, position: trial.position }); // From another browser.
    }
    this.bar.value = 0;
    this.draw();
  }

  load(sound) {
    this.audio.src = this.address = URL.createObjectURL(sound);
    this.report("");
  }

  stop() {
    this.audio.pause();
    this.paused();
  }

  report(trouble) {
    this.trouble = trouble;
    this.draw();
  }

  get state() {
    const { plays = 0, position = null, heard = 0 } = recall(this.trial.token);
    return { plays, position, heard };
  }

  get playsLeft() {
    return Math.max((this.trial.max_plays ?? Infinity) - this.state.plays, 0);
  }

  get canPlay() {
    return Boolean(this.address) && (this.state.position !== null || this.playsLeft > 0);
  }

  get heardThrough() {
    const { plays, position } = this.state;
    return plays > (position === null ? 0 : 1);
  }

  get heardSeconds() {
    const whole = this.heardThrough && this.address && this.audio.duration;
    return Number.isFinite(whole) ? whole : this.state.heard;
  }

  press() {
    if (!this.audio.paused) return this.stop();
    if (!this.canPlay) return;
    if (this.audio.error) this.audio.load();
    this.audio.currentTime = this.state.position ?? 0;
    this.audio.play().catch((error) => error.name === "AbortError" || this.failed());
  }

  started() {
    if (this.audio.paused) return;
    if (!this.canPlay) return this.audio.pause(); // A keyboard's media key bypasses the button.
    const { plays, position } = this.state;
    if (position === null) remember(this.trial.token, { plays: plays + 1, position: 0 });
    this.sounding = true;
    this.tellServer();
    this.report("");
  }

  moved() {
    if (!this.sounding) return;
    const { currentTime, duration, ended } = this.audio;
    const heard = Math.max(currentTime, this.state.heard);
    remember(this.trial.token, { heard, position: ended ? null : currentTime });
    this.bar.value = currentTime / duration || 0;
    this.draw();
  }

  paused() {
    if (this.sounding && this.audio.paused) {
      this.moved();
      this.sounding = false;
      this.tellServer();
    }
    if (this.trial) this.draw();
  }

  failed() {
    this.stop();
    this.report(wording.sound_failed);
  }

  // So that the limit also holds in another browser, or in one with its storage switched off.
  tellServer() {
    if (!this.trial.max_plays) return;
    const { plays, position } = this.state;
    const url = `${location.pathname}/plays/${this.trial.token}`;
    const body = JSON.stringify({ plays, position });
    fetch(url, { method: "POST", body, keepalive: true }).catch(() => {});
  }

  draw() {
    const { plays, position } = this.state;
    let action = plays ? wording.play_again : wording.play;
    if (position !== null) action = this.audio.paused ? wording.resume : wording.pause;
    this.button.textContent = this.address ? action : wording.loading;
    this.button.setAttribute("aria-disabled", !this.canPlay);
    const note = this.trouble || this.remark(position);
    if (this.note.textContent !== note) this.note.textContent = note;
  }

  remark(position) {
    if (position !== null && this.trial.form === "headphones") {
      return wording.noise_number[Math.min(Math.floor(position / 1.5), 2)];
    }
    if (position !== null || this.playsLeft === Infinity) return "";
    return wording.plays_left[this.playsLeft];
  }
}
