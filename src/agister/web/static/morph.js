// Every state of a page has a URL, so to navigate or to refresh is to fetch it and morph the page.
//
//   <a data-swap>, <form data-swap>   go there in place; a form does so as it is edited
//   <main data-every="3">             fetch again every 3 seconds
//   <main data-run data-seq>          fetch again when that run has events after that one
//   data-keep                         leave this element as it is
import { call, reach } from "./api.js";

const main = document.getElementById("main");
let latest = 0;
let moving = 0;
let isUnloaded = false; // the address has changed, and the page has not
const place = () => location.pathname + location.search;
let shown = place();

// A link within the page resets its filters, but not a form that is yet to be sent.
const typed = new WeakSet();
const holdsTyped = (node) => [node, node.closest("select"), ...node.querySelectorAll("[name]")].some((field) => typed.has(field));
addEventListener("input", ({ target }) => target.form?.matches("[data-api]") && typed.add(target));
addEventListener("reset", ({ target }) => [...target.elements].forEach((field) => typed.delete(field)));

// What a person opened or typed stays through a refresh, and through the answer to a form.
const keeping = (keepsInput) => ({
  ignoreActiveValue: document.activeElement?.matches("input, textarea, select"), // it also skips all that the element holds
  callbacks: {
    beforeNodeMorphed: (node) => !node.hasAttribute?.("data-keep"),
    beforeAttributeUpdated: (name, node) => !(["open", "value", "checked", "selected"].includes(name) && (keepsInput || holdsTyped(node))),
  },
});

const hasTypedText = () => [...main.querySelectorAll("textarea")].some((area) => area.value !== area.defaultValue);

async function load(url, keepsInput) {
  const mine = ++latest;
  shown = place();
  const { response, text, isRefused } = await reach(url).catch(() => ({}));
  if (mine !== latest || !response) return;
  if (isRefused) return hasTypedText() || location.assign(response.url);
  const page = new DOMParser().parseFromString(text, "text/html");
  if (!page.getElementById("main")) return;
  isUnloaded = false;
  document.title = page.title;
  Idiomorph.morph(main, page.getElementById("main"), keeping(keepsInput));
  follow();
  main.dispatchEvent(new CustomEvent("morphed", { bubbles: true }));
}

export async function refresh() {
  if (!moving) await load(location.href, true);
}

export async function go(url, { byForm = false } = {}) {
  history[byForm ? "replaceState" : "pushState"](null, "", url);
  moving += 1;
  isUnloaded = true;
  await load(url, byForm).finally(() => (moving -= 1));
}

let stream = null;
let isBehind = false;
let due = 0;

async function follow() {
  // A browser has six connections to a server, so a hidden tab gives up its own.
  const run = document.hidden ? undefined : main.dataset.run;
  if (stream?.run === run) return;
  stream?.source?.close();
  const mine = (stream = run ? { run } : null);
  if (!mine) return;
  const { ticket } = await call("POST", `/runs/${run}/stream-ticket`).catch(() => ({}));
  if (stream !== mine) return;
  const fail = () => {
    mine.source?.close();
    if (stream === mine) [stream, isBehind, due] = [null, true, performance.now() + 500];
  };
  if (!ticket) return fail();
  const query = new URLSearchParams({ ticket, after_seq: main.dataset.seq });
  mine.source = new EventSource(`/api/v1/runs/${run}/events/stream?${query}`);
  mine.source.onmessage = () => (isBehind = true);
  mine.source.onerror = fail;
}

async function keepUp() {
  let refreshed = performance.now();
  for (;;) {
    await new Promise((wake) => setTimeout(wake, 100));
    const now = performance.now();
    const isOld = now - refreshed > Number(main.dataset.every ?? (main.dataset.run ? 2 : Infinity)) * 1000;
    if (document.hidden || now < due || !(isBehind || isOld)) continue;
    isBehind = false;
    await refresh();
    refreshed = performance.now();
    due = refreshed + Math.max(150, 2 * (refreshed - now)); // a slow page must not hog the server
  }
}

function submit(form) {
  const pairs = [...new FormData(form)].filter(([, value]) => value !== "");
  const path = form.getAttribute("action") ?? location.pathname;
  go(pairs.length ? `${path}?${new URLSearchParams(pairs)}` : path, { byForm: true });
}

let typing;
addEventListener("input", ({ target }) => {
  if (!target.form?.matches("[data-swap]")) return;
  clearTimeout(typing);
  typing = setTimeout(submit, target.matches("[type=search], [type=text]") ? 200 : 40, target.form);
});
addEventListener("submit", (event) => {
  if (!event.target.matches("[data-swap]")) return;
  event.preventDefault();
  submit(event.target);
});
addEventListener("click", (event) => {
  const link = event.target.closest("a[data-swap]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(link.getAttribute("href"));
});
addEventListener("connection", ({ detail: trouble }) => {
  if (!trouble && isUnloaded) isBehind = true;
});
// A link to a #part of the page fires this too, and must leave the page as it is.
addEventListener("popstate", () => place() !== shown && load(location.href, false));
document.addEventListener("visibilitychange", follow);
follow();
keepUp();
