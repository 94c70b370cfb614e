// Choosing two runs to compare. The choice outlives a filter or a page, as the two may be far apart.
const bar = document.getElementById("picked");
const picked = () => JSON.parse(sessionStorage.getItem("picked") ?? "[]");
const idOf = (value) => value.split(" ").at(-1); // a box's value is the run's start, then its id

function show() {
  const ids = picked().sort().map(idOf); // the older is A
  for (const box of document.querySelectorAll("[data-pick]")) box.checked = picked().includes(box.value);
  const [words, link] = bar.children;
  const names = ids.map((id) => id.slice(-6));
  bar.hidden = !ids.length;
  words.textContent = ids.length === 1 ? `${names[0]}: choose one more` : names.join(" and ");
  link.hidden = ids.length < 2;
  const [a, b] = ids;
  link.href = `/compare?${new URLSearchParams({ a, b })}`;
}

function pick(ids) {
  sessionStorage.setItem("picked", JSON.stringify(ids.slice(-2)));
  show();
}

if (bar) {
  addEventListener("change", ({ target }) => {
    if (!target.matches("[data-pick]")) return;
    const others = picked().filter((id) => id !== target.value);
    pick(target.checked ? [...others, target.value] : others);
  });
  bar.querySelector("button").addEventListener("click", () => pick([]));
  bar.querySelector("a").addEventListener("click", () => sessionStorage.removeItem("picked"));
  addEventListener("morphed", show);
  addEventListener("pageshow", show);
  const early = [...document.querySelectorAll("[data-pick]:checked")].map((box) => box.value);
  pick([...new Set([...picked(), ...early])]); // ticked before this script came
}
