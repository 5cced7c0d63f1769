// What the browser keeps of a trial or the questionnaire until the server has it, so that a reload
// loses nothing. Each listener at a shared computer has entries of their own.

const studyPrefix = `isogloss:${location.pathname.split("/")[2]}:`;
const prefix = `${studyPrefix}${document.querySelector("meta[name=listener]").content}:`;
const withoutStorage = new Map();

export const QUESTIONNAIRE = "questionnaire";

export function recall(name) {
  try {
    return withoutStorage.get(name) ?? JSON.parse(localStorage.getItem(prefix + name)) ?? {};
  } catch {
    return {};
  }
}

export function remember(name, changes) {
  const state = { ...recall(name), ...changes };
  try {
    localStorage.setItem(prefix + name, JSON.stringify(state));
    withoutStorage.delete(name);
  } catch {
    withoutStorage.set(name, state);
  }
}

function storedKeys(start) {
  try {
    return Object.keys(localStorage).filter((key) => key.startsWith(start));
  } catch {
    return []; // Storage is switched off, so nothing was kept there.
  }
}

export function forget(name) {
  withoutStorage.delete(name);
  for (const key of storedKeys(prefix + name)) localStorage.removeItem(key);
}

// Other entries were answered already: in another browser, or here with the server's reply lost.
export function forgetAllBut(unanswered) {
  const names = storedKeys(prefix).map((key) => key.slice(prefix.length));
  for (const name of names) if (!unanswered.includes(name)) forget(name);
}

// On a page with no current listener, this forgets every listener of the study.
export function forgetAll() {
  const known = prefix !== `${studyPrefix}:`;
  for (const key of storedKeys(known ? prefix : studyPrefix)) localStorage.removeItem(key);
}
