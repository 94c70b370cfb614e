// A form that calls the API: <form data-api="POST /runs/x/pause">.
//
//   name="a.b"                 becomes {"a": {"b": ...}}; an empty field is left out
//   data-as="number|list|json" on a field, says what its text is; a checkbox is true or absent
//   data-edit                  on a field of JSON, sends it only with an approval, and if it was changed
//   a button's own name, value and data-api count when it is the one pressed
//   data-confirm               asks first
//   data-then="/runs/{run_id}" goes there with the answer's fields; "stay" leaves the page alone
//
// It fires `answered`, with the answer as its detail. A failure goes to the form's `.problem`, and
// is then the detail of `refused`.
// presses.js, enter.js and retries.js see to it that the form acts once, and only when meant.
import { JsonText, SIGN_IN, SILENT } from "./api.js";
import { refresh } from "./morph.js";
import { callOnce } from "./retries.js";

const READERS = {
  number: Number,
  json: (text) => new JsonText(text),
  list: (text) => text.split(",").map((item) => item.trim()).filter(Boolean),
  trimmed: (text) => text.trim(),
};

function edited(field) {
  try {
    if (JSON.parse(field.value) === null) throw new Error("they are null"); // which the server would take for no edit
    return new JsonText(field.value);
  } catch (error) {
    const message = `The arguments are not valid JSON (${error.message}). The request is still open.`;
    throw Object.assign(new Error(message), { field: field.name });
  }
}

export function bodyOf(form, pressed) {
  const body = Object.create(null);
  for (const field of form.elements) {
    const isOff = field.matches(":disabled, [type=checkbox]:not(:checked), [type=radio]:not(:checked)");
    if (field.matches("[data-edit]")) {
      if (pressed?.value === "approve" && field.value !== field.defaultValue) body[field.name] = edited(field);
      continue;
    }
    if (!field.name || isOff || !field.value || (field.matches("button") && field !== pressed)) continue;
    const value = field.type === "checkbox" || (READERS[field.dataset.as] ?? String)(field.value);
    const [, outer, inner] = field.name.match(/^([^.]*)(?:\.(.*))?$/s);
    if (inner === undefined) body[outer] = value;
    else (body[outer] ??= Object.create(null))[inner] = value;
  }
  return body;
}

function report(form, error) {
  for (const field of form.elements) {
    field.ariaInvalid = error?.field && field.name === error.field ? "true" : null;
  }
  form.querySelector("[aria-invalid]")?.focus();
  const place = form.querySelector(".problem");
  if (place) place.textContent = error?.message ?? "";
  else if (error) alert(error.message);
}

// A form's word on the server changes when the server's state does.
const AGAIN = "Your last press was not confirmed. Press again: it will count only once.";
export const isUnconfirmed = (words) => [SILENT, SIGN_IN, AGAIN].includes(words);

addEventListener("connection", ({ detail: trouble }) => {
  for (const place of document.querySelectorAll(".problem")) {
    if ([SILENT, SIGN_IN].includes(place.textContent)) place.textContent = trouble ?? AGAIN;
  }
});

const busy = new WeakSet();
export const isSending = (form) => busy.has(form);
let isLeaving = false; // the next page takes a moment to come, and a press then would act again

for (const name of ["pageshow", "hashchange"]) addEventListener(name, () => (isLeaving = false));
window.navigation?.addEventListener("navigateerror", () => (isLeaving = false));

addEventListener("submit", async (event) => {
  const { target: form, submitter } = event;
  const { api, confirm: question, then } = { ...form.dataset, ...submitter?.dataset };
  if (!api) return;
  event.preventDefault();
  if (isLeaving || busy.has(form) || (question && !confirm(question))) return;
  busy.add(form);
  form.ariaBusy = "true";
  try {
    const detail = { api, body: bodyOf(form, submitter) };
    form.dispatchEvent(new CustomEvent("sending", { detail })); // a listener may put another body in
    const answer = await callOnce(...api.split(" "), detail.body);
    report(form, null);
    form.dispatchEvent(new CustomEvent("answered", { bubbles: true, detail: answer }));
    if (then === "stay") return;
    if (then) {
      location.assign(then.replace(/\{(\w+)\}/g, (_, name) => encodeURIComponent(answer[name])));
      return (isLeaving = true);
    }
    form.reset();
    busy.delete(form); // the refresh may show its next button before it ends
    await refresh();
  } catch (error) {
    report(form, error);
    form.dispatchEvent(new CustomEvent("refused", { bubbles: true, detail: error }));
  } finally {
    busy.delete(form);
    form.ariaBusy = null;
  }
});

// A replay takes a run's forms off the page. What was typed in them comes back with them.
const drafts = new Map();
const drafted = (within) => within.querySelectorAll("textarea[data-keep]");

addEventListener("input", ({ target }) => target.matches("textarea[data-keep]") && drafts.set(target.id, target.value));
addEventListener("reset", ({ target }) => drafted(target).forEach((area) => drafts.delete(area.id)));
addEventListener("answered", ({ target }) => drafted(target).forEach((area) => drafts.delete(area.id)));
addEventListener("morphed", () => drafted(document).forEach((area) => (area.value ||= drafts.get(area.id) ?? "")));
