// A study's page: counts that keep up with listeners.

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

setTimeout(refresh, REFRESH_MS, document.getElementById("live"));
