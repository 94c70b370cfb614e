// Signing in and out, for every tab of this origin.

function leave() {
  document.body.replaceChildren();
  document.title = "Agister";
  sessionStorage.clear();
  location.replace("/login");
}

// A script cannot remove the cookie for pages. This one voids it, even while the server is down.
function signOut() {
  document.cookie = `agister-out-${location.port}=1; path=/; max-age=${31 * 86400}; samesite=strict`;
  for (const name of Object.keys(localStorage)) if (!["theme", "shortcuts"].includes(name)) localStorage.removeItem(name);
  localStorage.setItem("signed-out", Date.now());
  leave();
}

function follow() {
  if (location.pathname !== "/login") return localStorage.getItem("signed-out") && leave();
  const next = document.querySelector("[name=next]");
  if (next && localStorage.getItem("token")) location.replace(next.value);
}

document.getElementById("sign-out")?.addEventListener("click", signOut);
addEventListener("storage", ({ key }) => ["token", "signed-out"].includes(key) && follow());
addEventListener("pageshow", () => location.pathname !== "/login" && follow());

const onward = document.getElementById("signed-in");
if (onward) {
  localStorage.removeItem("signed-out");
  localStorage.setItem("lacks", onward.dataset.lacking);
  localStorage.setItem("token", new URLSearchParams(location.search).get("token").trim());
  location.replace(onward.href); // so the link with the token leaves the history
}
