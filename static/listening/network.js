// Requests that are repeated until they work.

const LONGEST_PAUSE_MS = 4000;
const ANSWER_REFUSED_STATUSES = [413, 422];

function pause(ms) {
  return new Promise((resolve) => {
    const timer = setTimeout(wake, ms);
    function wake() {
      clearTimeout(timer);
      removeEventListener("online", wake);
      resolve();
    }
    addEventListener("online", wake);
  });
}

// Each attempt has a longer timeout, so a stalled one is dropped but a slow connection succeeds.
async function retry(attempt, timeoutMs, onFailure) {
  for (let tries = 1; ; tries += 1) {
    const control = new AbortController();
    const timer = setTimeout(() => control.abort(), timeoutMs * Math.min(tries, 8));
    try {
      return await attempt(control.signal);
    } catch {
      onFailure();
    } finally {
      clearTimeout(timer);
    }
    await pause(Math.min(250 * 2 ** tries, LONGEST_PAUSE_MS) * (0.5 + Math.random() / 2));
  }
}

// Resolves only to a reply from our own server, or to `refused` for an answer that no retry could
// deliver. Any other page, such as a proxy's or a hotel network's, is a failure.
export function deliver(url, body, onFailure) {
  const attempt = async (signal) => {
    const response = await fetch(url, {
      method: "POST",
      headers: { Accept: "application/json" },
      body,
      signal,
    });
    const reply = await response.json().catch(() => ({}));
    if (reply.saved || reply.problems || reply.reload) return reply;
    if (ANSWER_REFUSED_STATUSES.includes(response.status)) return { refused: true };
    throw new Error("Not saved");
  };
  return retry(attempt, 10000, onFailure);
}

// Resolves to a whole WAV file, or to null once it is no longer wanted.
export function download(url, isWanted, onFailure) {
  const attempt = async (signal) => {
    if (!isWanted()) return null;
    const response = await fetch(url, { signal });
    if (!response.ok || response.headers.get("Content-Type") !== "audio/wav") {
      throw new Error("No sound");
    }
    return response.blob();
  };
  return retry(attempt, 20000, onFailure);
}
