// The forms that set a run up, marked data-setup. forms.js sends them.

const shownIn = (field) => field.querySelector(":is(input, select, textarea):enabled");

// A param that can be given in two ways has a field for each. Only the one that shows is sent.
addEventListener("click", ({ target }) => {
  if (!target.dataset?.shows) return;
  const field = target.closest(".field");
  for (const button of field.querySelectorAll("[data-shows]")) button.ariaPressed = button === target;
  for (const [index, area] of field.querySelectorAll("textarea").entries()) {
    area.hidden = area.disabled = index !== Number(target.dataset.shows);
  }
  shownIn(field).focus();
});

addEventListener("input", ({ target }) => {
  if (target.dataset.as !== "json" || !target.form?.matches("[data-setup]")) return;
  try {
    if (target.value) JSON.parse(target.value);
    target.setCustomValidity("");
  } catch {
    target.setCustomValidity('Write JSON, such as ["a", "b"], 3 or "text".');
  }
});

// While a template is being named, Enter must save it and not start a run.
function setSaving(part) {
  part.querySelector("fieldset").disabled = !part.open;
  part.closest("form").querySelector("[data-start]").disabled = part.open;
}

addEventListener("toggle", ({ target }) => target.matches("[data-saving]") && setSaving(target), true);
addEventListener("invalid", ({ target }) => target.closest("[data-setup] details")?.setAttribute("open", ""), true);

// A refusal's sentence goes under the field at fault.
function placeProblem(form, problem, home) {
  const field = form.querySelector("[aria-invalid]")?.closest(".field");
  if (!field) return home.after(problem);
  field.append(problem);
  field.closest("details")?.setAttribute("open", "");
  Object.assign(shownIn(field), { ariaInvalid: "true" }).focus();
}

for (const form of document.querySelectorAll("[data-setup]")) {
  const problem = form.querySelector(".problem");
  const home = form.insertBefore(new Text(), problem);
  new MutationObserver(() => placeProblem(form, problem, home)).observe(problem, { childList: true });
}
