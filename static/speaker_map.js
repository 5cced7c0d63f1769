// The <speaker-map> of templates/macros/speaker_map.html: choose a speaker, hear them, and hear
// their nearest neighbours. On the Classify page, the neighbours are those of the upload.

import { Plane, keyMarker } from "./speaker_plane.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const NO_AUDIO = "No corpus here has this speaker’s audio.";

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const nameOf = ({ speaker, label }) => `${speaker ?? "Unnamed speaker"} (${label})`;
const quiet = (text) => element("span", { className: "quiet" }, text);

class SpeakerMap extends HTMLElement {
  async connectedCallback() {
    this.find = (selector) => this.querySelector(selector);
    this.upload = JSON.parse(this.dataset.upload ?? null);
    this.player = this.find("audio");
    this.playButtons = new WeakMap();
    for (const event of ["play", "pause"]) this.player.addEventListener(event, () => this.nameButtons());
    this.player.addEventListener("error", () => this.reportSilence());
    if (this.upload) this.list(this.upload.neighbours);
    try {
      const reply = await fetch(this.dataset.source, { headers: { Accept: "application/json" } });
      const content = await reply.json();
      if (!reply.ok) throw new Error(content.error);
      if (this.isConnected) this.draw(content);
    } catch (error) {
      const reason = error.name === "Error" ? error.message : "Check your connection.";
      const text = `The map could not be drawn. ${reason}`;
      this.find(".plane").replaceChildren(element("p", { className: "notice problem", role: "alert" }, text));
      this.find(".field").hidden = true;
    }
  }

  draw({ points, variance }) {
    const counts = new Map();
    for (const { label } of points) counts.set(label, (counts.get(label) ?? 0) + 1);
    const labels = [...counts.keys()].sort();
    const [svg, select] = [this.find(".plane > svg"), this.find("select")];
    this.points = points;
    this.plane = new Plane(svg, points, labels, this.upload);

    const entry = (series, text) => element("li", {}, keyMarker(series), text);
    this.find(".key").append(...labels.map((label, series) => entry(series, `${label} (n = ${counts.get(label)})`)));
    if (this.upload) {
      this.find(".key").append(entry(undefined, "This speech"));
      this.plane.tie(this.upload, this.upload.neighbours);
    }
    const [across, up] = variance.map((share) => Math.round(100 * share));
    this.find(".axes").textContent = `Across is ${across}% of the variance, and up is ${up}%. Each has its own scale.`;
    if (!points.some((point) => point.recording_id)) {
      const text = "No corpus here has these speakers’ audio. Upload it to play them.";
      this.find(".panel").prepend(element("p", { className: "notice" }, text));
    }

    const options = document.createDocumentFragment();
    const byName = new Intl.Collator(undefined, { numeric: true }).compare;
    for (const [name, index] of points.map((p, i) => [nameOf(p), i]).sort(([a], [b]) => byName(a, b))) {
      options.append(new Option(name, index));
    }
    select.append(options);
    select.addEventListener("change", () => this.choose(points[select.value]));
    svg.addEventListener("click", (event) => {
      const point = this.plane.clicked(event);
      if (!point) return;
      this.choose(point);
      this.toggle(point);
    });
    svg.addEventListener("keydown", (event) => this.press(event));
  }

  press(event) {
    const arrow = ARROWS[event.key];
    if (event.altKey || event.ctrlKey || event.metaKey || !(arrow || ["Enter", " "].includes(event.key))) return;
    event.preventDefault();
    const from = this.chosen ?? this.upload ?? { x: 0, y: 0 };
    if (arrow) this.choose(this.plane.next(from, arrow) ?? this.chosen);
    else if (this.chosen) this.toggle(this.chosen);
  }

  choose(point) {
    this.chosen = point;
    this.plane.mark(point);
    this.find("select").value = point ? this.points.indexOf(point) : "";
    const line = point ? [this.playButton(point), " ", element("strong", {}, nameOf(point))] : [];
    this.find(".chosen").replaceChildren(...line);
    if (!this.upload) {
      const neighbours = (point?.neighbours ?? []).map((index) => this.points[index]);
      this.plane.tie(point, neighbours);
      this.list(neighbours, point?.distances);
    }
    this.nameButtons();
  }

  list(neighbours, distances = neighbours.map(({ distance }) => distance)) {
    const item = (point, rank) =>
      element("li", {}, this.playButton(point), " ", nameOf(point), " ", quiet(`at\u00a0${distances[rank].toFixed(2)}`));
    this.find("ol").replaceChildren(...neighbours.map(item));
    this.find(".nearest").hidden = !neighbours.length;
    this.nameButtons();
  }

  playButton(point) {
    if (!point.recording_id) return element("span", { className: "tag" }, "no audio");
    const button = element("button", { type: "button", className: "secondary", onclick: () => this.toggle(point) });
    this.playButtons.set(button, point);
    return button;
  }

  isPlaying(point) {
    return !this.player.paused && point.recording_id === this.loaded?.recording_id;
  }

  nameButtons() {
    for (const button of this.querySelectorAll("button")) {
      const point = this.playButtons.get(button);
      button.textContent = this.isPlaying(point) ? "Stop" : "Play";
      button.ariaLabel = `${button.textContent} ${nameOf(point)}`;
    }
  }

  toggle(point) {
    const again = this.isPlaying(point);
    for (const audio of document.querySelectorAll("audio")) audio.pause();
    if (again) return;
    this.player.hidden = !point.recording_id;
    this.find(".sounding").textContent = point.recording_id ? `In the player: ${nameOf(point)}` : NO_AUDIO;
    if (!point.recording_id) return;
    this.loaded = point;
    this.player.src = `/api/v1/recordings/${point.recording_id}/audio`;
    this.player.play().catch(() => {}); // Another choice interrupts it. A failure is an error event.
  }

  reportSilence() {
    this.player.pause();
    this.player.hidden = true;
    this.nameButtons();
    const reason = "They may have been erased, or you may be signed out. Reload the page.";
    this.find(".sounding").textContent = `${nameOf(this.loaded)} could not be played. ${reason}`;
  }
}

customElements.define("speaker-map", SpeakerMap);
