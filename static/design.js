// The design editor: one step at a time, a summary that follows the typing, and nothing lost.

const PAUSE_MS = 400;
const STEP_KEY = `isogloss:step:${location.pathname}`;

// Which of a question's settings apply to which kinds of answer.
const APPLIES = {
  options: ["choice", "multiple"],
  from_labels: ["choice", "multiple"],
  min: ["number", "scale"],
  max: ["number", "scale"],
  min_name: ["scale"],
  max_name: ["scale"],
};

function showSettingsOfKind(question) {
  const kind = document.getElementById(`${question.id}.kind`).value;
  for (const [setting, kinds] of Object.entries(APPLIES)) {
    const control = document.getElementById(`${question.id}.${setting}`);
    control.disabled = control.closest(".field").hidden = !kinds.includes(kind);
  }
}

function showSettingsOfTask(form) {
  const rated = document.getElementById("task").value === "rating";
  for (const setting of ["points", "min_name", "max_name"]) {
    const field = form.querySelector(`[id="rating.${setting}"]`).closest(".field");
    field.hidden = !rated && !field.classList.contains("wrong");
  }
}

/** Show the step that holds this element, and unfold whatever hides it. */
function reveal(element) {
  const shown = element?.closest(".step");
  if (!shown) return false;
  for (const step of document.querySelectorAll(".step")) step.hidden = step !== shown;
  for (const link of document.querySelectorAll("#steps a")) {
    link.ariaCurrent = link.hash === `#${shown.id}` ? "step" : null;
  }
  unfold(element);
  history.replaceState({ [STEP_KEY]: shown.id }, "");
  return true;
}

function unfold(element) {
  for (let fold = element.closest("details"); fold; fold = fold.parentElement.closest("details")) {
    fold.open = true;
  }
}

const targetOf = (hash) => document.getElementById(decodeURIComponent(hash.slice(1)));

function followLink(event) {
  const hash = event.target.closest('a[href^="#"]')?.hash;
  const target = hash && targetOf(hash);
  if (!reveal(target || null)) return;
  event.preventDefault();
  if (target.matches(".step")) document.getElementById("editor").scrollIntoView({ block: "nearest" });
  else target.scrollIntoView({ block: "center" });
  (target.matches(".step") ? target.querySelector("h2") : target).focus();
}

let asking = null;
let timer = null;

async function refreshSummary(form) {
  const summary = document.getElementById("summary");
  const body = new URLSearchParams([...new FormData(form)].filter(([name]) => name !== "form_key"));
  asking?.abort();
  asking = new AbortController();
  try {
    const reply = await fetch(summary.dataset.address, { method: "POST", body, signal: asking.signal });
    if (!reply.ok || reply.redirected) return;
    const fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
    summary.replaceChildren(...fresh.body.childNodes);
    summary.classList.remove("stale");
  } catch {
    // The summary stays marked as out of date until the next change.
  }
}

let unsaved = false;

function edit() {
  const form = document.getElementById("editor");
  if (!form) return;
  unsaved = "unsaved" in form.dataset;
  form.addEventListener("unsent", () => (unsaved = true));
  form.addEventListener("submit", () => (unsaved = false));
  form.addEventListener("input", ({ target }) => {
    unsaved ||= target.id !== "half_width";
    showSettingsOfTask(form);
    if (!document.getElementById("summary")) return;
    document.getElementById("summary").classList.add("stale");
    clearTimeout(timer);
    timer = setTimeout(refreshSummary, PAUSE_MS, form);
  });
  for (const question of form.querySelectorAll(".question")) {
    showSettingsOfKind(question);
    question.addEventListener("change", () => showSettingsOfKind(question));
  }
  showSettingsOfTask(form);
  const errors = [...form.querySelectorAll(".step .error")];
  errors.forEach(unfold);
  const last = document.getElementById(history.state?.[STEP_KEY]);
  const wanted = [errors[0], form.querySelector(".step [autofocus]"), last, targetOf(location.hash)];
  [...wanted, form.querySelector(".step")].some(reveal);
}

edit();
document.addEventListener("redrawn", edit);
document.addEventListener("click", followLink);
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
