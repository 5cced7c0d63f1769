// Before a listener goes away: sends whatever waits in this browser, then says how things stand.

import { sendWaiting } from "./drafts.js";
import { forgetAll, forgetAllBut, recall } from "./memory.js";

const notice = document.getElementById("unsaved");
const { current } = document.querySelector("[data-current]").dataset;

document.getElementById("leave")?.addEventListener("submit", () => notice.hidden && forgetAll());

forgetAllBut([current]);
if (recall(current).answer) {
  notice.hidden = false;
  await sendWaiting(current);
}
const { answer, draft } = recall(current);
document.getElementById(answer || draft ? "unsent" : "all-saved").hidden = false;
