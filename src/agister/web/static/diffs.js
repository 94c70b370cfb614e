// Fold or unfold all the files of a diff.
addEventListener("click", ({ target }) => {
  if (!target.matches("[data-folds]")) return;
  for (const file of target.closest(".patch").querySelectorAll("details")) file.open = target.dataset.folds === "open";
});
