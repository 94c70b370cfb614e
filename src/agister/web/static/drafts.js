// After a reload or Back, a form that sets a run up is as it was last left.
//
// A browser alone brings back only some fields: the prompt, say, and not its cost limit. So these
// forms have autocomplete="off", and come back whole or not at all.
const LONGEST = 200_000; // characters. The tab's storage is small, and retries.js needs it too
const name = () => `draft ${location.pathname}${location.search}`;
const controls = () => document.querySelectorAll("[data-setup] :is([name]:not([type=hidden]), [data-shows])");
const isNewVisit = performance.getEntriesByType("navigation")[0]?.type === "navigate";
const isBox = (control) => control.type === "checkbox";
// An edit belongs to the revision that it was made on, which its address names.
const formOf = ({ form }) => (form.dataset.api.startsWith("PATCH") ? form.dataset.api : form.id);
const keyOf = (control) => [formOf(control), control.name, control.ariaLabel, control.parentNode.ariaLabel, control.dataset.shows].join();

// Null stands for the page's own value, which may be another by the next visit.
function stateOf(control) {
  if (control.dataset.shows) return control.ariaPressed === "true" || null;
  if (isBox(control)) return control.checked === control.defaultChecked ? null : control.checked;
  const first = control.options ? (control.querySelector("[selected]") ?? control.options[0])?.value : control.defaultValue;
  return control.value === first ? null : control.value;
}

function restore(control, state) {
  if (control.dataset.shows) return control.ariaPressed === "true" || control.click();
  control[isBox(control) ? "checked" : "value"] = state;
  control.closest("details:not([data-saving])")?.setAttribute("open", "");
  control.dispatchEvent(new Event("input", { bubbles: true }));
}

addEventListener("pagehide", () => {
  const states = [...controls()].map((control) => [keyOf(control), stateOf(control)]).filter(([, state]) => state !== null);
  const isFilledIn = [...controls()].some((control) => !control.dataset.shows && stateOf(control) !== null);
  if (isNewVisit && !isFilledIn) return; // Back may still lead to an earlier visit
  const text = JSON.stringify(states);
  if (states.length && text.length <= LONGEST) sessionStorage.setItem(name(), text);
  else sessionStorage.removeItem(name());
});

addEventListener("DOMContentLoaded", () => {
  if (isNewVisit) return;
  const states = new Map(JSON.parse(sessionStorage.getItem(name())));
  for (const control of controls()) if (states.has(keyOf(control))) restore(control, states.get(keyOf(control)));
});
