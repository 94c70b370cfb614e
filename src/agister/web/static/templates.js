// Editing a template sends only what was changed, and a tab that is out of date gets a way on.
import { reach } from "./api.js";
import { refresh } from "./morph.js";

// Each field's text by its name. A param given as JSON differs from the same letters as text.
function textsOf(form) {
  const given = [...form.elements].filter((field) => field.name && field.value && !field.matches(":disabled, [type=checkbox]:not(:checked)"));
  return new Map(given.map(({ name, value, dataset }) => [name, { value, as: dataset.as }]));
}

function differing(before, after) {
  const names = new Set([...before.keys(), ...after.keys()]);
  return [...names].filter((name) => JSON.stringify(before.get(name)) !== JSON.stringify(after.get(name)));
}

const edit = document.querySelector("#template #edit");
const unedited = edit?.cloneNode(true);
unedited?.reset(); // a browser may have put back what was typed before a reload
const opened = edit && textsOf(unedited);

edit?.addEventListener("sending", ({ detail }) => {
  if (!detail.api.startsWith("PATCH")) return;
  const change = { set: {}, unset: [] };
  for (const name of differing(opened, textsOf(edit))) {
    const [, outer, inner] = name.match(/^([^.]*)(?:\.(.*))?$/s);
    const value = inner === undefined ? detail.body[outer] : detail.body[outer]?.[inner];
    if (value === undefined) change.unset.push(name);
    else change.set[name] = value;
  }
  detail.body = change;
});

const element = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });

async function showChanges(box) {
  const { text } = await reach(location.pathname).catch(() => ({ text: "" }));
  const newer = new DOMParser().parseFromString(text, "text/html").getElementById("edit");
  if (!newer) return false;
  const [theirs, mine] = [textsOf(newer), differing(opened, textsOf(edit))];
  const rows = differing(opened, theirs).flatMap((name) => [
    element("dt", mine.includes(name) ? `${name} (yours would replace it)` : name),
    element("dd", theirs.has(name) ? `is now: ${theirs.get(name).value}` : "is now empty"),
  ]);
  box.querySelector("dl").replaceChildren(...rows);
  box.querySelector("dl").hidden = !rows.length;
  box.querySelector("button").dataset.api = newer.dataset.api; // it names the revision that is shown
  return true;
}

const isStale = (error) => error.field === "revision";
const isDeleted = (error) => error.status === 404 && error.field === "template_id";

edit?.addEventListener("refused", async ({ detail: error }) => {
  if (!isStale(error) && !isDeleted(error)) return;
  const box = document.getElementById(isStale(error) ? "changed" : "deleted");
  for (const each of edit.querySelectorAll("#changed, #deleted")) each.hidden = true;
  box.hidden = isStale(error) && !(await showChanges(box));
  edit.querySelector(".problem").textContent = box.hidden ? error.message : "";
  box.focus();
});

const list = document.getElementById("templates");

list?.addEventListener("refused", (event) => {
  if (!isStale(event.detail) && !isDeleted(event.detail)) return;
  event.target.querySelector(".problem").textContent = "";
  const box = event.target.closest("article").querySelector("[data-stale]");
  box.hidden = false;
  box.querySelector("button").focus();
});

list?.addEventListener("click", async ({ target }) => {
  if (!target.matches("[data-look-again]")) return;
  const card = target.closest("article");
  await refresh();
  (card.isConnected ? card.querySelector("a, button") : document.getElementById("main")).focus();
});
