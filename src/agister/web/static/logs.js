// A log opens at its failure, or else its end. A growing one follows its end until the reader scrolls up.
const placed = new WeakMap();

function place() {
  for (const box of document.querySelectorAll(".log")) {
    const follows = box.matches("[data-follow]:not([data-keep])");
    if (!box.checkVisibility() || (placed.get(box) === box.id && !follows)) continue;
    placed.set(box, box.id);
    const mark = box.querySelector("mark");
    box.scrollTop = mark ? mark.offsetTop - box.clientHeight / 3 : box.scrollHeight;
  }
}

// The text is the last lines only, so a refresh would move it under the reader.
addEventListener("scroll", ({ target: box }) => {
  if (!box.matches?.(".log[data-follow]")) return;
  box.toggleAttribute("data-keep", box.scrollHeight - box.scrollTop - box.clientHeight > 8);
}, true);

addEventListener("morphed", place);
addEventListener("toggle", place, true);
place();

const failure = [...document.querySelectorAll(".log mark")].find((mark) => mark.checkVisibility());
const isFirstLook = performance.getEntriesByType("navigation")[0]?.type === "navigate" && !location.hash;
if (failure && isFirstLook) scrollBy(0, Math.max(0, failure.getBoundingClientRect().top + 100 - innerHeight));
