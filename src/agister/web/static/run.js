// The page of one run: the slider's right end means "now", and a forecast comes before a repeat.
const byId = (id) => document.getElementById(id);
const MOST_ROWS = 300;
const FATES = { reuse: ["reused", "reused"], run: ["run", "running"], undecided: ["undecided", "skipped"] };

let slid = -Infinity;
let wantsDetail = false;

addEventListener("input", ({ target }) => target.matches("#replay #at") && (slid = performance.now()));

addEventListener("formdata", ({ target, formData }) => {
  if (target.matches("#replay") && byId("at").value === byId("at").max) formData.delete("at");
}, true);

addEventListener("click", ({ target }) => (wantsDetail = Boolean(target.closest("#timeline a.lane:not(.gap)"))));

addEventListener("morphed", () => {
  if (byId("replay")?.matches("[data-now]") && performance.now() - slid > 300) byId("at").value = byId("at").max;
  const top = wantsDetail && byId("shown")?.getBoundingClientRect().top;
  if (top && (top < 0 || top > innerHeight * 0.8)) byId("shown").scrollIntoView();
  wantsDetail = false;
});

function rowOf({ step, action, reason }) {
  const row = document.createElement("tr");
  const [words, tone] = FATES[action] ?? [action, "skipped"];
  for (const text of [step, words, reason ?? ""]) row.insertCell().textContent = text;
  row.cells[1].className = `fate ${tone}`;
  return row;
}

function foretell({ steps, rewind, rewind_cause: cause, error }) {
  const form = byId("repeat");
  const count = (action) => steps.filter((step) => step.action === action).length;
  const unsure = count("undecided") ? `, ${count("undecided")} cannot be told yet` : "";
  const listed = steps.length > MOST_ROWS ? steps.filter((step) => step.action !== "reuse") : steps;
  const canRewind = Boolean(cause);
  const obstacle = error?.message ?? (canRewind ? `${cause}.` : rewind);
  form.querySelector("h2").textContent = `${count("reuse")} would be reused, ${count("run")} would run${unsure}`;
  form.querySelector("tbody").replaceChildren(...listed.slice(0, MOST_ROWS).map(rowOf));
  Object.assign(form.querySelector("[data-obstacle]"), { textContent: obstacle ?? "", hidden: !obstacle });
  Object.assign(form.elements.rewind, { checked: false, disabled: !canRewind });
  form.querySelector("[data-rewind]").hidden = !canRewind;
  form.querySelector(".primary").disabled = Boolean(rewind) && !canRewind;
  form.hidden = false;
  form.querySelector("h2").focus();
}

addEventListener("answered", ({ target, detail }) => target.matches("#run #forecast") && foretell(detail));

addEventListener("reset", ({ target }) => {
  if (!target.matches("#run #repeat")) return;
  target.hidden = true;
  byId("again").focus();
});
