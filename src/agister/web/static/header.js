// The unread count, the theme, and the keys: / searches, and j and k move among data-row links.
import { call } from "./api.js";

async function ring() {
  const badge = document.getElementById("unread");
  if (!badge || document.hidden) return;
  const { count } = await call("GET", "/notifications/unread-count").catch(() => ({}));
  if (count === undefined) return;
  Object.assign(badge, { textContent: count > 99 ? "99+" : count, hidden: !count });
  badge.parentElement.ariaLabel = count ? `Notifications, ${count} unread` : "Notifications";
}

const { lacks } = document.documentElement.dataset;
if (lacks && document.getElementById("bell")) {
  const textContent = `Your token lacks ${lacks.replaceAll(" ", ", ")}, so some controls are hidden.`;
  Object.assign(document.getElementById("lacks"), { textContent, hidden: false });
}

ring();
setInterval(ring, 3000);
addEventListener("answered", ring);

document.getElementById("theme").addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.setItem("theme", (dataset.theme = isDark ? "light" : "dark"));
});

// Speech input and stray presses set off single keys, so they can be switched off.
const shortcuts = document.getElementById("shortcuts");
shortcuts.checked = localStorage.getItem("shortcuts") !== "off";
shortcuts.addEventListener("change", () => localStorage.setItem("shortcuts", shortcuts.checked ? "on" : "off"));

addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input:not([type=checkbox], [type=range]), textarea, select");
  if (!shortcuts.checked || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  const rows = [...document.querySelectorAll("[data-row]")];
  const at = rows.indexOf(document.activeElement);
  const search = document.querySelector("[type=search]");
  const next = { "/": search, j: rows[at + 1], k: rows[Math.max(at - 1, 0)] }[event.key];
  if (!next) return;
  event.preventDefault();
  next.focus();
});
