// "Run again with reuse": a forecast comes first, and the start names the one that was seen.
import { advised } from "./advice.js";
import { call } from "./api.js";
import { bodyOf } from "./forms.js";

const MOST_ROWS = 300;
const FATES = { reuse: ["reused", "reused"], run: ["run", "running"], undecided: ["undecided", "skipped"] };
const NOT_FORESEEN = ["rewind", "label", "tags"];

let latest = 0;
let timer;

function rowOf({ step, action, reason }) {
  const row = document.createElement("tr");
  const [words, tone] = FATES[action] ?? [action, "skipped"];
  for (const text of [step, words, reason ?? ""]) row.insertCell().textContent = text;
  row.cells[1].className = `fate ${tone}`;
  return row;
}

// A param that is refused can be given as text, also one that the workflow did not have before.
function offerParam(form, field) {
  const name = field?.match(/^params\.(.*)/s)?.[1];
  if (!name) return;
  form.querySelector("details").open = true;
  if (form.elements[field] || form.elements[`text.${name}`]) return;
  const label = Object.assign(document.createElement("label"), { textContent: `${name}, as text` });
  label.append(Object.assign(document.createElement("textarea"), { name: `text.${name}` }));
  form.querySelector("[data-params]").append(label);
}

function show(form, { steps = [], rewind, rewind_cause: cause, error, digest }) {
  const count = (action) => steps.filter((step) => step.action === action).length;
  const unsure = count("undecided") ? `, ${count("undecided")} cannot be told yet` : "";
  const listed = steps.length > MOST_ROWS ? steps.filter((step) => step.action !== "reuse") : steps;
  const isWaiting = error?.class === "in_use" && form.elements.wait.checked;
  const obstacle = advised(form, error?.message ?? (cause ? `${cause}.` : rewind) ?? "");
  const counts = `${count("reuse")} would be reused, ${count("run")} would run${unsure}`;
  form.querySelector("h2").textContent = isWaiting ? "Waiting for the worktree…" : digest ? counts : "It cannot start as things stand";
  form.querySelector("tbody").replaceChildren(...listed.slice(0, MOST_ROWS).map(rowOf));
  Object.assign(form.querySelector("[data-obstacle]"), { textContent: obstacle, hidden: !obstacle || isWaiting });
  Object.assign(form.elements.rewind, { checked: false, disabled: !cause });
  form.querySelector("[data-rewind]").hidden = !cause;
  form.elements.forecast.value = digest ?? "";
  form.querySelector(".primary").disabled = !digest || Boolean(rewind && !cause);
  offerParam(form, error?.field);
  // What would run cannot be told while another run writes there.
  if (isWaiting) timer = setTimeout(() => form.isConnected && foresee(form), 2000);
}

function forget(form) {
  clearTimeout(timer);
  form.querySelector(".primary").disabled = true;
  return ++latest;
}

async function foresee(form, { isChanged = false } = {}) {
  const mine = forget(form);
  form.querySelector(".problem").textContent = "";
  form.querySelector("[data-changed]").hidden = true;
  const ask = async () => {
    const { forecast, rewind, ...body } = bodyOf(form);
    return call("POST", "/forecasts", body);
  };
  const answer = await ask().catch((error) => ({ error }));
  if (mine !== latest) return;
  show(form, answer);
  form.querySelector("[data-changed]").hidden = !isChanged;
}

addEventListener("click", async ({ target }) => {
  if (!target.matches("#run #again, #repeat [data-forecast]")) return;
  const form = document.getElementById("repeat");
  if (form.hidden) show(form, {});
  form.querySelector("h2").textContent = "Making the forecast…";
  form.hidden = false;
  form.querySelector("h2").focus();
  await foresee(form);
});

addEventListener("input", ({ target: { form, name } }) => {
  if (!form?.matches("#run #repeat") || NOT_FORESEEN.includes(name)) return;
  forget(form);
  timer = setTimeout(foresee, 500, form);
});

addEventListener("refused", ({ target: form, detail: error }) => {
  if (!form.matches("#run #repeat")) return;
  offerParam(form, error.field);
  if (error.field !== "forecast") return;
  form.querySelector("h2").textContent = "Making the forecast…";
  form.querySelector("h2").focus();
  foresee(form, { isChanged: true });
});

addEventListener("reset", ({ target: form }) => {
  if (!form.matches("#run #repeat")) return;
  forget(form);
  form.hidden = true;
  document.getElementById("again").focus();
});
