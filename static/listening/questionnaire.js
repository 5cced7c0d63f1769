// Sends the questionnaire without leaving its page, so that a lost connection loses no typing.

import { isSaving, keepDraft, repliesIn, restoreDraft, sendForm } from "./drafts.js";
import { QUESTIONNAIRE, recall } from "./memory.js";

const form = document.getElementById("questionnaire");

async function send(answer) {
  if (await sendForm(QUESTIONNAIRE, form, answer)) {
    location.replace(location.pathname.replace(/\/about$/, ""));
  }
}

form.addEventListener("input", () => keepDraft(QUESTIONNAIRE, form));
form.addEventListener("submit", (event) => {
  event.preventDefault();
  keepDraft(QUESTIONNAIRE, form);
  if (!isSaving(form)) send({ replies: repliesIn(form) });
});

const { draft, answer } = recall(QUESTIONNAIRE);
if (draft) restoreDraft(QUESTIONNAIRE, form);
if (answer) send(answer);
