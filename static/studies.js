// The researcher's pages: counts that keep up with listeners, and an editor that loses nothing.

const REFRESH_MS = 5000;

async function refresh(live) {
  try {
    if (document.hidden || live.contains(document.activeElement)) return;
    const html = await (await fetch(location.pathname)).text();
    const fresh = new DOMParser().parseFromString(html, "text/html").getElementById("live");
    if (fresh && fresh.innerHTML !== live.innerHTML) live.replaceChildren(...fresh.childNodes);
  } catch {
    // The server is away for now, and the last counts stay.
  } finally {
    setTimeout(refresh, REFRESH_MS, live);
  }
}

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

let unsaved = false;

function edit() {
  const form = document.getElementById("editor");
  if (!form) return;
  unsaved = "unsaved" in form.dataset;
  for (const name of ["input", "unsent"]) form.addEventListener(name, () => (unsaved = true));
  form.addEventListener("submit", () => (unsaved = false));
  for (const question of form.querySelectorAll(".question")) {
    showSettingsOfKind(question);
    question.addEventListener("change", () => showSettingsOfKind(question));
  }
}

const live = document.getElementById("live");
if (live) setTimeout(refresh, REFRESH_MS, live);
edit();
document.addEventListener("redrawn", edit);
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
