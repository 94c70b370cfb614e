// What the forms of the board and of a goal say once they are answered.
import { refresh } from "./morph.js";

function tellAdded({ goal, is_new: isNew, notes }) {
  const link = Object.assign(document.createElement("a"), { href: `/goals/${goal.goal_id}`, textContent: goal.title });
  const lines = [isNew ? ` is queued for ${goal.target}.` : " was already there, so nothing was added.", ...notes];
  document.getElementById("added").replaceChildren(link, lines.join("\n"));
}

addEventListener("answered", ({ target: form, detail: answer }) => {
  if (form.id === "add-goal") {
    tellAdded(answer);
    // The form is about to be emptied, and the next goal must not slip to the first repository.
    for (const option of form.querySelectorAll("#new-dir option")) option.defaultSelected = option.selected;
  }
  if (!form.matches("#workers .start")) return;
  lateOf(form).textContent = "";
  if (document.querySelector(`#worker-${answer.worker_id} .why`)) {
    form.querySelector(".problem").textContent = "Your earlier press started the worker that has ended. Press again to start another.";
  }
  refresh();
});

// The form hides while a worker is at work. So a refusal on that ground stands beside it, and
// all that was said of the press goes once that worker has ended.
const lateOf = (form) => document.getElementById(`${form.id}-late`);
const wereHidden = new WeakSet();

addEventListener("refused", ({ target: form, detail: error }) => {
  if (!form.matches("#workers .start")) return;
  const isLate = error.status === 409 && error.field === "dir";
  lateOf(form).textContent = isLate ? `Yours was not started: ${error.message}` : "";
  if (isLate) form.querySelector(".problem").textContent = "";
  if (isLate) refresh();
});

addEventListener("morphed", () => {
  for (const form of document.querySelectorAll("#workers .start")) {
    if (form.hidden) wereHidden.add(form);
    else if (wereHidden.delete(form)) for (const place of [lateOf(form), form.querySelector(".problem")]) place.textContent = "";
  }
});

// A choice that is hidden from this token must not be ticked for it.
function untickHidden() {
  for (const box of document.querySelectorAll('[data-lacks~="goals:publish"] #workers .pushes :checked')) box.checked = false;
}
addEventListener("morphed", untickHidden);
untickHidden();

addEventListener("input", ({ target }) => target.form?.id === "add-goal" && document.getElementById("added").replaceChildren());

// A refusal that the goal has stored is on the page, and need not stand there twice.
addEventListener("morphed", () => {
  const stored = document.getElementById("refusal")?.textContent;
  for (const place of stored ? document.querySelectorAll(".goals form .problem") : []) {
    if (place.textContent && stored.includes(place.textContent)) place.textContent = "";
  }
});
