// Runs one block of trials. The next starts only when the server has committed the last answer.

import { Clock } from "./clock.js";
import { isSaving, keepDraft, repliesIn, restoreDraft, sendForm, showSaving } from "./drafts.js";
import { forget, forgetAllBut, recall } from "./memory.js";
import { download } from "./network.js";
import { Player } from "./player.js";
import { clearProblems, showProblems } from "./problems.js";
import { markNewScreen } from "./taps.js";
import { wording } from "./wording.js";

const AHEAD = 2;

const $ = (id) => document.getElementById(id);
const root = $("trials");
const trials = JSON.parse(root.dataset.trials);
const player = new Player(root.querySelector(".player"));
const clock = new Clock(player.audio);
const forms = [...root.querySelectorAll("form")];
const sounds = new Map();
const studyTitle = root.dataset.title;

let current;
let following;

// A question named "dataset", "hidden" or "reset" would take the place of that member of its form.
const isFor = (part, trial) => part.getAttribute("data-form") === trial.form;
const formOf = (trial) => forms.find((form) => isFor(form, trial));

function sound(trial) {
  if (!sounds.has(trial)) {
    const url = `${location.pathname}/sounds/${trial.token}`;
    const isWanted = () => trials.indexOf(trial) >= trials.indexOf(current);
    const onFailure = () => trial === current && player.report(wording.sound_delayed);
    sounds.set(trial, download(url, isWanted, onFailure));
  }
  return sounds.get(trial);
}

async function fetchSounds(trial) {
  const index = trials.indexOf(trial);
  for (const past of trials.slice(0, index)) sounds.delete(past);
  for (const next of trials.slice(index, index + 1 + AHEAD)) {
    const blob = await sound(next);
    if (trial !== current) return;
    if (next === trial) player.load(blob);
  }
}

function show(trial) {
  current = trial;
  $("heading").textContent = trial.heading;
  document.title = `${trial.heading} – ${studyTitle}`;
  for (const part of root.querySelectorAll("[data-form]")) {
    part.toggleAttribute("hidden", !isFor(part, trial));
  }
  restoreDraft(trial.token, formOf(trial));
  $("feedback").hidden = true;
  $("unheard").hidden = $("unheard").open = false;
  clearProblems();
  showSaving(formOf(trial), false);
  player.expect(trial);
  clock.follow(trial.token);
  markNewScreen();
  fetchSounds(trial);
  const { answer } = recall(trial.token);
  if (answer) send(answer);
}

function advance(token) {
  const next = trials.find((trial) => trial.token === token);
  if (!next) return location.reload();
  for (const notice of document.querySelectorAll("[data-at-first]")) notice.remove();
  show(next);
  scrollTo(0, 0);
  $("heading").focus({ preventScroll: true });
}

function answerOf(unheard) {
  return {
    unheard,
    plays: player.state.plays,
    heard_seconds: player.heardSeconds,
    response_seconds: clock.tick(),
    replies: unheard ? {} : repliesIn(formOf(current)),
  };
}

async function send(answer) {
  player.stop();
  clock.follow(null);
  $("elsewhere").hidden = true;
  const reply = await sendForm(current.token, formOf(current), answer);
  if (!reply) return clock.follow(current.token);
  $("elsewhere").hidden = !reply.repeated || reply.retried;
  if (reply.feedback) giveFeedback(reply);
  else advance(reply.next);
}

function giveFeedback({ feedback, next }) {
  following = next;
  markNewScreen();
  formOf(current).toggleAttribute("hidden", true);
  $("unheard").hidden = true;
  $("verdict").textContent = feedback.text;
  $("verdict").classList.toggle("right", feedback.right);
  $("feedback").hidden = false;
  $("verdict").focus();
}

function submit(event) {
  event.preventDefault();
  if (isSaving(formOf(current))) return;
  if (current.hear_to_end ? player.heardThrough : player.state.plays) return send(answerOf(false));
  const message = current.hear_to_end ? wording.listen_to_end : wording.play_first;
  showProblems(formOf(current), { _play: message });
}

for (const form of forms) {
  form.addEventListener("submit", submit);
  form.addEventListener("input", () => keepDraft(current.token, form));
}
$("skip").addEventListener("click", () => isSaving(formOf(current)) || send(answerOf(true)));
$("onward").addEventListener("click", () => {
  forget(current.token);
  advance(following);
});
if (trials.length) {
  forgetAllBut(trials.map((trial) => trial.token));
  show(trials[0]);
} else {
  location.reload();
}
