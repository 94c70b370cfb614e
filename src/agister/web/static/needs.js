// The count beside "Needs you".
import { call } from "./api.js";

const badge = document.getElementById("needs-count");
let latest = 0;

async function recount() {
  if (!badge || document.hidden) return;
  const mine = ++latest;
  const { count } = await call("GET", "/needs-you?limit=0").catch(() => ({}));
  if (count === undefined || mine !== latest) return;
  Object.assign(badge, { textContent: count > 99 ? "99+" : count, hidden: !count });
}

async function keepCounting() {
  await recount();
  setTimeout(keepCounting, 3000);
}

keepCounting();
addEventListener("answered", recount);
document.addEventListener("visibilitychange", recount);
