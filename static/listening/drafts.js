// A form's replies: kept as they are typed, put back after a reload, and sent until they are stored.

import { forget, QUESTIONNAIRE, recall, remember } from "./memory.js";
import { deliver } from "./network.js";
import { clearProblems, showProblems } from "./problems.js";
import { wording } from "./wording.js";

const home = location.pathname.split("/").slice(0, 3).join("/");

// A question named "elements" or "reset" would take the place of that member of its form.
const controlsOf = (form) => [...form.querySelectorAll("input, textarea")];
const isTick = (control) => ["radio", "checkbox"].includes(control.type);

export function repliesIn(form) {
  const replies = new Map();
  for (const control of controlsOf(form)) {
    if (isTick(control) && !control.checked) continue;
    replies.set(control.name, [...(replies.get(control.name) ?? []), control.value]);
  }
  return Object.fromEntries(replies);
}

export function keepDraft(name, form) {
  remember(name, { draft: repliesIn(form) });
}

export function restoreDraft(name, form) {
  const draft = new Map(Object.entries(recall(name).draft ?? {}));
  for (const control of controlsOf(form)) {
    const values = draft.get(control.name) ?? [];
    if (isTick(control)) control.checked = values.includes(control.value);
    else control.value = values[0] ?? "";
  }
}

export function showSaving(form, saving) {
  form.querySelector(".questions").disabled = saving;
  const button = form.querySelector("button");
  button.textContent = saving ? wording.saving : button.dataset.text;
  button.setAttribute("aria-disabled", saving);
}

function requestFor(name, answer) {
  if (name !== QUESTIONNAIRE) return [`${home}/answers/${name}`, JSON.stringify(answer)];
  const pairs = Object.entries(answer.replies).flatMap(([key, all]) => all.map((v) => [key, v]));
  return [`${home}/about`, new URLSearchParams(pairs)];
}

// Sends the unsaved answer kept under this name. Resolves to the server's reply, with `retried`.
export async function sendUnsaved(name) {
  const notice = document.getElementById("unsaved");
  let retried = false;
  const reply = await deliver(...requestFor(name, recall(name).answer), () => {
    retried = true;
    notice.hidden = false;
  });
  notice.hidden = true;
  if (reply.saved) forget(name);
  else if (!reply.reload) remember(name, { answer: null });
  return { ...reply, retried };
}

// Resolves to the server's reply if it stored the answer. If not, the page says why.
export async function sendForm(name, form, answer) {
  remember(name, { answer });
  clearProblems();
  showSaving(form, true);
  const reply = await sendUnsaved(name);
  if (reply.saved) return reply;
  if (reply.reload) {
    location.replace(home);
  } else {
    showSaving(form, false);
    showProblems(form, reply.problems ?? { _answer: wording.answer_refused });
  }
  return null;
}

export const isSaving = (form) => form.querySelector(".questions").disabled;

addEventListener("beforeunload", (event) => {
  if (!document.getElementById("unsaved").hidden) event.preventDefault();
});
addEventListener("pageshow", (event) => event.persisted && location.reload());
