// What the forms of the board and of a goal say once they are answered.
import { refresh } from "./morph.js";

function tellAdded({ goal, is_new: isNew, notes }) {
  const link = Object.assign(document.createElement("a"), { href: `/goals/${goal.goal_id}`, textContent: goal.title });
  const lines = [isNew ? ` is queued for ${goal.target}.` : " was already there, so nothing was added.", ...notes];
  document.getElementById("added").replaceChildren(link, lines.join("\n"));
}

addEventListener("answered", ({ target: form, detail: answer }) => {
  if (form.id === "add-goal") tellAdded(answer);
  if (!form.matches("#workers .start")) return;
  if (document.querySelector(`#worker-${answer.worker_id} .why`)) {
    form.querySelector(".problem").textContent = "Your earlier press started the worker that has ended. Press again to start another.";
  }
  refresh();
});

addEventListener("input", ({ target }) => target.form?.id === "add-goal" && document.getElementById("added").replaceChildren());

// A refusal that the goal has stored is on the page, and need not stand there twice.
addEventListener("morphed", () => {
  const stored = document.getElementById("refusal")?.textContent;
  for (const place of stored ? document.querySelectorAll(".goals form .problem") : []) {
    if (place.textContent && stored.includes(place.textContent)) place.textContent = "";
  }
});
