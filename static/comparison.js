// Keeps the dashboard in step with its filters and with answers as they arrive, and lists the
// clips of a cell over it. The server draws everything; this only swaps parts of the page.

const POLL_MS = 2000;
// So that an open page does not keep a core busy, a part waits this many times as long as it took.
const PAUSE_FACTOR = 4;
const LONGEST_PAUSE_MS = 60000;
const DEFAULTS = { listeners: "usable", show: "percent" };

const part = (id) => document.getElementById(id);
const dialog = part("clips-dialog");
let loading = null;
let shown = location.search;
let figuresBehind = true;
const nextRedrawAt = { overview: 0, figures: 0 };

async function fetchText(address, signal) {
  const reply = await fetch(address, { signal });
  if (reply.status === 401) location.reload();
  if (!reply.ok) throw new Error((await reply.json()).error);
  return reply.text();
}

const parsePage = (html) => new DOMParser().parseFromString(html, "text/html");

function showError(error) {
  if (error.name === "AbortError") return;
  part("state").textContent = error.name === "Error" ? error.message : "The server is not answering.";
}

/** Replace what is in `old` with what is in `fresh`, keeping the focus and sideways scrolling. */
function swap(old, fresh) {
  const focusable = () => [...old.querySelectorAll("a, .scroll")];
  const nameOf = (element) => element.getAttribute("href") ?? element.ariaLabel;
  const focused = old.contains(document.activeElement) && nameOf(document.activeElement);
  const scrolled = new Map(focusable().map((element) => [nameOf(element), element.scrollLeft]));
  old.replaceChildren(...fresh.childNodes);
  for (const element of focusable()) {
    if (scrolled.get(nameOf(element))) element.scrollLeft = scrolled.get(nameOf(element));
    if (focused && nameOf(element) === focused) element.focus({ preventScroll: true });
  }
  old.classList.remove("stale");
}

async function fetchPart(name, address, signal) {
  const start = Date.now();
  const page = parsePage(address ? await fetchText(address, signal) : "");
  nextRedrawAt[name] = Date.now() + Math.min(PAUSE_FACTOR * (Date.now() - start), LONGEST_PAUSE_MS);
  return page;
}

async function drawOverview(signal) {
  const page = await fetchPart("overview", location.href, signal);
  figuresBehind = true;
  for (const old of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(old.id);
    if (old.id === "filters" && old.contains(document.activeElement)) continue;
    Object.assign(old.dataset, fresh.dataset);
    old.hidden = fresh.hidden;
    swap(old, fresh);
  }
}

async function drawFigures(signal) {
  swap(part("figures"), (await fetchPart("figures", part("overview").dataset.figures, signal)).body);
  figuresBehind = false;
}

/** Only the latest piece of work may change the page. */
async function load(work) {
  loading?.abort();
  const controller = (loading = new AbortController());
  try {
    const state = (await work(controller.signal)) ?? "";
    if (part("state").textContent !== state) part("state").textContent = state;
  } catch (error) {
    showError(error);
  }
  if (loading === controller) loading = null;
}

async function poll(signal) {
  const version = await fetchText(`${location.pathname}/version`, signal);
  const behind = version !== part("overview").dataset.version;
  if (behind && Date.now() >= nextRedrawAt.overview) await drawOverview(signal);
  if (figuresBehind && Date.now() >= nextRedrawAt.figures) await drawFigures(signal);
  // Say so while the lower figures are out of date.
  return figuresBehind ? "New answers are in. The lower figures will follow." : "";
}

function refilter() {
  for (const id of ["overview", "figures"]) part(id).classList.add("stale");
  if (part("overview").dataset.version) part("overview").dataset.version = "stale";
  nextRedrawAt.overview = nextRedrawAt.figures = 0;
  load(async (signal) => {
    await drawOverview(signal);
    await drawFigures(signal);
  });
}

part("filters").addEventListener("change", () => {
  const chosen = [...new FormData(part("filters"))];
  const query = new URLSearchParams(chosen.filter(([name, value]) => value !== (DEFAULTS[name] ?? "")));
  history.pushState(null, "", query.size ? `?${query}` : location.pathname);
  shown = location.search;
  refilter();
});

addEventListener("popstate", () => location.search !== shown && location.reload());

document.addEventListener("click", async (event) => {
  const link = event.target.closest("a");
  if (!link?.pathname.endsWith("/clips") || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  try {
    dialog.lastElementChild.replaceChildren(parsePage(await fetchText(link.href)).getElementById("clips"));
    dialog.showModal();
  } catch (error) {
    showError(error);
  }
});

dialog.addEventListener("close", () => dialog.lastElementChild.replaceChildren());
dialog.addEventListener(
  "play",
  ({ target }) => dialog.querySelectorAll("audio").forEach((element) => element !== target && element.pause()),
  true,
);

load(drawFigures);
if (part("overview").dataset.version) {
  setInterval(() => !loading && !document.hidden && !dialog.open && load(poll), POLL_MS);
}
