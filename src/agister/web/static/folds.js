// A link to a fold opens it, also if it is followed again after the fold was closed.

function open(hash) {
  const fold = [...document.querySelectorAll("details[id]")].find(({ id }) => new URL(`#${id}`, location).hash === hash);
  if (fold) fold.open = true;
}

addEventListener("click", ({ target }) => open(target.closest('a[href^="#"]')?.hash));
addEventListener("hashchange", () => open(location.hash));
open(location.hash);
