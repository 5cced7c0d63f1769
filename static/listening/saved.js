// Before a listener goes away: sends whatever waits in this browser, then says how things stand.

import { sendWaiting } from "./drafts.js";
import { forget, forgetAll, recall, rememberedNames } from "./memory.js";

const notice = document.getElementById("unsaved");
const { current } = document.querySelector("[data-current]").dataset;

document.getElementById("leave")?.addEventListener("submit", () => notice.hidden && forgetAll());

for (const name of rememberedNames()) {
  if (name !== current) forget(name); // It has been answered since, in another browser.
}
if (recall(current).answer) {
  notice.hidden = false;
  await sendWaiting(current);
}
const { answer, draft } = recall(current);
document.getElementById(answer || draft ? "unsent" : "all-saved").hidden = false;
