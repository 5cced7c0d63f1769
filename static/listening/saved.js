// On the break and leave pages: sends any unsaved answer, then says whether all answers are saved.

import { sendUnsaved } from "./drafts.js";
import { forgetAll, forgetAllBut, recall } from "./memory.js";

const notice = document.getElementById("unsaved");
const { current } = document.querySelector("[data-current]").dataset;

document.getElementById("leave")?.addEventListener("submit", () => notice.hidden && forgetAll());

forgetAllBut([current]);
if (recall(current).answer) {
  notice.hidden = false;
  await sendUnsaved(current);
}
const { answer, draft } = recall(current);
document.getElementById(answer || draft ? "unsent" : "all-saved").hidden = false;
