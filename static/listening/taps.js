// The second half of a double tap must not land on whatever has just taken the button's place.

const DOUBLE_TAP_MS = 700;
const DOUBLE_TAP_PX = 30;
const KEY = "isogloss:tap";

let lastTap = null;
let screenIsNew = true;

export function markNewScreen() {
  screenIsNew = true;
}

function repeatsLastTap({ x, y, time }) {
  if (!lastTap || Math.abs(time - lastTap.time) > DOUBLE_TAP_MS) return false;
  return Math.hypot(x - lastTap.x, y - lastTap.y) < DOUBLE_TAP_PX;
}

function onClick(event) {
  if (!event.detail) return; // From the keyboard.
  const tap = { x: event.clientX, y: event.clientY, time: Date.now() };
  if (screenIsNew && repeatsLastTap(tap)) {
    event.preventDefault();
    event.stopPropagation();
  } else {
    lastTap = tap;
    screenIsNew = false;
  }
}

addEventListener("click", onClick, { capture: true });
try {
  lastTap = JSON.parse(sessionStorage.getItem(KEY));
  sessionStorage.removeItem(KEY);
  addEventListener("pagehide", () => sessionStorage.setItem(KEY, JSON.stringify(lastTap)));
} catch {
  // Storage is switched off, so only taps within one page are compared.
}
