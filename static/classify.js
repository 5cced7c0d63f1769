// Takes audio from a chosen file, a dropped one or the microphone, and shows the server's answer.

const form = document.querySelector("#question");
const answer = document.querySelector("#answer");
const recordButton = document.querySelector("#record");
const recordText = recordButton.textContent;
const player = form.querySelector("audio");
const picker = form.elements.audio;
const models = form.elements.model;
const details = form.querySelector("details"); // It holds the button that classifies again.

let audio = null;
let decoded = null;
let sounding = null;
let speakers = null;
let asking = null;
let recorder = null;
let openingMicrophone = false;

function say(message, className) {
  const line = Object.assign(document.createElement("p"), { className, textContent: message });
  answer.replaceChildren(line);
  return line;
}

function complain(message, ...more) {
  const line = say(message, "notice problem written");
  line.append(...more);
  Object.assign(line, { role: "alert", tabIndex: -1 });
  line.focus();
}

async function explain(reply) {
  if (reply.status !== 401) return complain((await reply.json()).error);
  const link = { href: "/sign-in", target: "_blank", textContent: "Sign in in a new tab" };
  details.open = true;
  complain("You are signed out. ", Object.assign(document.createElement("a"), link), ", then classify again.");
}

async function classify() {
  asking?.abort();
  if (!audio) return complain("Choose or record some speech first.");
  if (!models.value) return complain("Choose a model.");
  if (audio.size > form.dataset.maxMb * 2 ** 20) {
    return complain(`This is larger than the limit of ${form.dataset.maxMb} MB.`);
  }
  const { signal } = (asking = new AbortController());
  const body = new FormData(form);
  body.set("audio", audio);
  body.delete("form_key"); // Classifying changes nothing, so a repeat need not wait for the first.
  say("Classifying…", "quiet");
  try {
    const reply = await fetch(form.action, { method: "POST", body, signal });
    if (!reply.ok) return await explain(reply);
    answer.innerHTML = await reply.text();
    answer.scrollIntoView({ block: "nearest" });
  } catch {
    if (signal.aborted) return;
    details.open = true;
    complain("The server could not be reached. Classify again when you are connected.");
  }
}

/** Everything on the page follows the list of models, the answer included. */
function changeModel() {
  for (const part of form.querySelectorAll("[data-model]")) {
    part.hidden = part.disabled = part.dataset.model !== models.value;
  }
  history.replaceState(null, "", models.value ? `?model=${models.value}` : location.pathname);
  answer.replaceChildren();
  if (audio) classify();
}

function take(file) {
  if (!file) return;
  audio = file;
  decoded = null;
  URL.revokeObjectURL(player.src);
  player.src = URL.createObjectURL(file);
  player.hidden = false;
  classify();
}

/** Plays part of the audio. An <audio> element could not stop so exactly. */
async function playStretch(button) {
  speakers ??= new AudioContext();
  decoded ??= audio.arrayBuffer().then((bytes) => speakers.decodeAudioData(bytes));
  const buffer = await decoded.catch(() => null);
  if (!buffer) {
    const textContent = "This browser cannot play the file. Find that time in an audio editor.";
    return button.replaceWith(`${button.textContent}: `, Object.assign(document.createElement("em"), { textContent }));
  }
  player.pause();
  sounding?.stop();
  sounding = new AudioBufferSourceNode(speakers, { buffer });
  sounding.connect(speakers.destination);
  const { start, end } = button.dataset;
  sounding.start(0, Number(start), end - start);
}

async function record() {
  if (openingMicrophone) return;
  if (recorder) return recorder.stop();
  if (!navigator.mediaDevices) return complain("Browsers give the microphone only to HTTPS sites.");
  let stream;
  openingMicrophone = true;
  try {
    // A browser's clean-up for calls would change the speech.
    const untouched = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
    stream = await navigator.mediaDevices.getUserMedia({ audio: untouched });
  } catch ({ name }) {
    const refused = name === "NotAllowedError";
    return complain(refused ? "Allow this site to use the microphone." : "No microphone could be opened.");
  } finally {
    openingMicrophone = false;
  }
  const pieces = [];
  const began = performance.now();
  const tick = () => {
    const seconds = Math.floor((performance.now() - began) / 1000);
    recordButton.textContent = `Stop and classify (${seconds} s)`;
    if (seconds >= form.dataset.maxSeconds - 2) recorder.stop();
  };
  const clock = setInterval(tick, 250);
  recorder = new MediaRecorder(stream);
  recorder.ondataavailable = ({ data }) => pieces.push(data);
  recorder.onstop = () => {
    clearInterval(clock);
    stream.getTracks().forEach((track) => track.stop());
    recordButton.textContent = recordText;
    recordButton.className = "secondary";
    picker.value = "";
    take(new File(pieces, "Microphone", { type: pieces[0]?.type }));
    recorder = null;
  };
  recorder.start();
  recordButton.className = "danger";
  tick();
}

recordButton.addEventListener("click", record);
answer.addEventListener("click", ({ target }) => target.dataset.start && playStretch(target));
models.addEventListener("change", changeModel);
picker.addEventListener("change", () => take(picker.files[0]));
player.addEventListener("error", () => (player.hidden = true));
form.addEventListener("submit", (event) => {
  event.preventDefault();
  classify();
});
for (const name of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(name, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    form.classList.toggle("dragging", name === "dragover");
    if (name === "drop") {
      picker.files = event.dataTransfer.files;
      take(picker.files[0]);
    }
  });
}

// A model or a file may have been chosen before this script loaded.
if (!models.selectedOptions[0].defaultSelected) changeModel();
take(picker.files[0]);
