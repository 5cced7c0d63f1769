// Sends every researcher's form without leaving its page, so that a failure loses no typing.
// Sending one again is always safe: its key lets the server do it once (app/platform/web/idempotency.py).
//
// A form gets the event "unsent" when sending fails. The document gets "redrawn" when the
// server's reply has replaced the page's content.

const underWay = new WeakMap();
let leftToTheBrowser = null;

const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const filesOf = (form) => [...form.querySelectorAll("[type=file]")].flatMap((input) => [...input.files]);

function bringForward(target) {
  target?.focus({ preventScroll: true });
  const whole = target?.closest(".field") ?? target;
  whole?.scrollIntoView({ block: whole.offsetHeight > innerHeight / 2 ? "start" : "center" });
}

function complain(form, ...message) {
  const notice = element("p", { id: "unsent", className: "notice problem written", tabIndex: -1 });
  notice.setAttribute("role", "alert");
  notice.append(...message);
  document.getElementById("unsent")?.remove();
  (form.closest(".actions, .scroll, .heading") ?? form).before(notice);
  bringForward(notice);
  form.dispatchEvent(new Event("unsent"));
}

function explain(form, request) {
  if (request.status === 401) {
    const link = element("a", { href: "/sign-in", target: "_blank", textContent: "Sign in in a new tab" });
    return complain(form, "You are signed out, so this was not done. ", link, ", then come back and try again.");
  }
  if (!request.getResponseHeader("Content-Type")?.includes("json")) {
    return complain(form, `The server answered ${request.status} ${request.statusText}. Try again shortly.`);
  }
  const { error, field } = JSON.parse(request.responseText);
  const label = field && form.elements.namedItem(field)?.labels?.[0];
  complain(form, label ? `${label.textContent.trim()}: ${error}` : error);
}

function goTo(address, keepScroll) {
  const next = new URL(address, location.href);
  const elsewhere = next.pathname + next.search !== location.pathname + location.search;
  if (!keepScroll && (!next.hash || elsewhere)) return location.assign(next);
  history.replaceState(null, "", next); // A change of fragment alone would load nothing.
  location.reload();
}

function redraw(form, page) {
  const chosen = [...form.querySelectorAll("[type=file][id]")];
  document.title = page.title;
  document.getElementById("main").replaceWith(page.getElementById("main"));
  for (const { id, files } of chosen) Object.assign(document.getElementById(id) ?? {}, { files });
  document.dispatchEvent(new Event("redrawn"));
  bringForward(document.querySelector("[autofocus]") ?? document.getElementById("main"));
}

function follow(form, submitter, request) {
  const next = request.getResponseHeader("Location");
  if (next) return goTo(next, "keepScroll" in form.dataset);
  const page = new DOMParser().parseFromString(request.responseText, "text/html");
  if (!request.getResponseHeader("Content-Type")?.includes("html") || !page.getElementById("main")) {
    return explain(form, request);
  }
  if (request.status >= 400 || "inPlace" in form.dataset) return redraw(form, page);
  // This is a result, such as a token. The browser asks for it too, so that a reload shows it again.
  leftToTheBrowser = form;
  form.requestSubmit(submitter);
  leftToTheBrowser = null;
}

/** Encoded just as the browser would send it. Otherwise the server would not recognise a repeat. */
function bodyOf(form, submitter) {
  const fields = new FormData(form, submitter);
  if (form.enctype === "multipart/form-data") return fields;
  return new URLSearchParams([...fields].map(([name, text]) => [name, text.replace(/\r?\n/g, "\r\n")]));
}

function send(form, submitter) {
  const files = filesOf(form);
  const limit = Number(form.dataset.maxMb ?? Infinity);
  if (files.reduce((bytes, file) => bytes + file.size, 0) > limit * 2 ** 20) {
    return complain(form, `This is larger than the limit of ${limit.toLocaleString("en")} MB.`);
  }
  if (files.length && underWay.has(form)) return;
  underWay.get(form)?.abort();
  const request = new XMLHttpRequest(); // `fetch` cannot follow an upload's progress.
  underWay.set(form, request);
  const bar = form.querySelector("progress") ?? {};
  bar.hidden = false;
  request.open("POST", submitter?.getAttribute("formaction") ?? form.getAttribute("action") ?? location.href);
  request.setRequestHeader("X-Redirect-By-Script", "1");
  request.upload.onprogress = ({ loaded, total }) => (bar.value = loaded / total);
  request.onerror = () => {
    complain(form, "The server did not answer. Everything on this page is as you left it, so try again when you are connected.");
  };
  request.onload = () => follow(form, submitter, request);
  request.onloadend = () => {
    underWay.delete(form);
    bar.hidden = true;
  };
  request.send(bodyOf(form, submitter));
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.method !== "post" || form === leftToTheBrowser) return;
  event.preventDefault();
  send(form, event.submitter);
});

// The second half of a double click would land on whatever the first half had put there.
document.addEventListener(
  "click",
  (event) => {
    if (event.detail < 2 || !event.target.closest("button")) return;
    event.preventDefault();
    event.stopPropagation();
  },
  true,
);

// A browser ignores `autofocus` at an address with a fragment, and leaves the label off screen.
bringForward(document.querySelector("[autofocus]"));
