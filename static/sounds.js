// Buttons that play a clip, one at a time. If the server cannot make the clip, the page says why.

const audio = new Audio();
let playing = null;

function stop() {
  audio.pause();
  playing?.setAttribute("aria-pressed", "false");
  playing = null;
}

async function play(button) {
  playing = button;
  button.setAttribute("aria-pressed", "true");
  try {
    const reply = await fetch(button.dataset.sound, { headers: { Accept: "application/json" } });
    if (!reply.ok) throw new Error((await reply.json()).error);
    const sound = await reply.blob();
    if (playing !== button) return;
    URL.revokeObjectURL(audio.src);
    audio.src = URL.createObjectURL(sound);
    await audio.play();
  } catch (error) {
    if (playing !== button) return;
    stop();
    const text = error.name === "Error" ? error.message : "The clip could not be played.";
    const notice = { id: "unplayed", className: "error", role: "alert", textContent: text };
    button.parentElement.append(Object.assign(document.createElement("p"), notice));
  }
}

audio.addEventListener("ended", stop);
document.addEventListener("click", (event) => {
  const button = event.target.closest("[data-sound]");
  if (!button) return;
  const again = button === playing;
  stop();
  document.getElementById("unplayed")?.remove();
  if (!again) play(button);
});
