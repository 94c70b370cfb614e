// Signing out, for every tab of this origin. It is loaded before the button is drawn, which
// then works even if the server stops before the other scripts have come.
{
  function leave() {
    document.body?.replaceChildren();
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

  addEventListener("click", ({ target }) => target.closest?.("#sign-out") && signOut());
  addEventListener("storage", ({ key }) => ["token", "signed-out"].includes(key) && follow());
  addEventListener("pageshow", () => location.pathname !== "/login" && follow());
}
