// Comments on the lines of a goal's diff. This browser keeps them, as they are typed, until a decline takes them.
//
// Each is stored under its own key, so that two tabs lose none of each other's.
const LINE = ".line:is([data-old], [data-new])";
const byId = (id) => document.getElementById(id);
const prefix = () => `comment ${byId("changes").dataset.goal} `;
export const shownCommit = () => byId("changes").dataset.commit;
const keyOf = ({ commit, file, side, line }) => prefix() + JSON.stringify([commit, file, side, line]);
const canComment = () => Boolean(byId("decline")?.offsetParent); // it is hidden from a token that may not decline
const boxes = new Map();

export function stored() {
  const keys = Object.keys(localStorage).filter((key) => key.startsWith(prefix()));
  const all = keys.map((key) => JSON.parse(localStorage.getItem(key)));
  return all.sort((a, b) => a.file.localeCompare(b.file) || a.line - b.line);
}

function save(comment) {
  if (comment.body.trim()) localStorage.setItem(keyOf(comment), JSON.stringify(comment));
  else localStorage.removeItem(keyOf(comment));
}

function placeOf(row) {
  const side = row.dataset.new ? "new" : "old";
  const file = JSON.parse(row.closest("[data-file]").dataset.file);
  return { commit: shownCommit(), file, side, line: Number(row.dataset[side]), text: row.textContent.slice(1) };
}

function rowsOf({ file, side }) {
  const folds = [...byId("changes").querySelectorAll("[data-file]")].filter((fold) => JSON.parse(fold.dataset.file) === file);
  return folds.flatMap((fold) => [...fold.querySelectorAll(side === "new" ? "[data-new]" : "[data-old]:not([data-new])")]);
}

function rowOf(comment) {
  if (comment.commit !== shownCommit()) return undefined;
  return rowsOf(comment).find((row) => Number(row.dataset[comment.side]) === comment.line);
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const button = (text, onclick, className = "") => element("button", { type: "button", onclick, className }, text);
const where = ({ file, side, line }) => `${file}, ${side === "old" ? "removed line" : "line"} ${line}`;

function focusRow(row) {
  if (!row) return;
  for (const other of row.parentElement.querySelectorAll(".line[tabindex]")) other.tabIndex = -1;
  row.tabIndex = 0;
  row.focus();
}

function remove(comment) {
  localStorage.removeItem(keyOf(comment));
  boxes.get(keyOf(comment))?.remove();
  boxes.delete(keyOf(comment));
}

// A comment on another commit goes to the nearest line with the same text, or else into the reason.
function carryOver(comment) {
  const distance = (row) => Math.abs(row.dataset[comment.side] - comment.line);
  const same = rowsOf(comment).filter((row) => placeOf(row).text === comment.text);
  const [row] = same.sort((a, b) => distance(a) - distance(b));
  if (row) {
    const there = JSON.parse(localStorage.getItem(keyOf(placeOf(row))));
    save({ ...placeOf(row), body: there ? `${there.body}\n\n${comment.body}` : comment.body });
  } else {
    const quoted = `On ${where(comment)} of ${comment.commit.slice(0, 10)} (${comment.text.trim()}):\n${comment.body}`;
    byId("reason").value = `${byId("reason").value}\n\n${quoted}`.trimStart();
    byId("reason").dispatchEvent(new Event("input", { bubbles: true }));
  }
  remove(comment);
  show();
  if (row) open(row);
  else byId("reason").focus();
}

function addBox(comment, row) {
  const area = element("textarea", { value: comment.body, rows: 2 });
  const now = () => ({ ...comment, body: area.value });
  const leave = (isRemoved) => {
    if (isRemoved || !area.value.trim()) remove(comment);
    show();
    if (row) focusRow(row);
    else (byId("other-comments").querySelector("textarea") ?? byId("reason"))?.focus();
  };
  area.oninput = () => (save(now()), count());
  area.onkeydown = (event) => {
    const isDone = event.key === "Escape" || (event.key === "Enter" && (event.ctrlKey || event.metaKey));
    if (!isDone || event.isComposing) return;
    event.preventDefault();
    leave(false);
  };
  const isEarlier = comment.commit !== shownCommit();
  const title = `Comment on ${where(comment)}${isEarlier ? ` of an earlier commit, ${comment.commit.slice(0, 10)}` : ""}`;
  const label = element("label", {}, element("span", {}, title), row ? "" : element("code", {}, comment.text), area);
  const first = row ? button("Done", () => leave(false)) : isEarlier ? button("Keep for this commit", () => carryOver(now()), "carry") : "";
  const buttons = element("div", { className: "row" }, first, button("Remove", () => leave(true), "danger"));
  const box = element("div", { className: row ? "line-comment" : "line-comment callout" }, label, buttons);
  boxes.set(keyOf(comment), Object.assign(box, { shownAt: shownCommit() }));
  if (row) row.after(box);
  else byId("other-comments").append(box);
  if (row) row.closest("details").open = true;
  return box;
}

function open(row) {
  const place = placeOf(row);
  row.closest("details").open = true;
  (boxes.get(keyOf(place)) ?? addBox({ ...place, body: "" }, row)).querySelector("textarea").focus();
}

function count() {
  const { length } = stored();
  const text = length ? ` with ${length} comment${length > 1 ? "s" : ""}` : "";
  if (byId("comment-count")) byId("comment-count").textContent = text;
}

function show() {
  const isOpen = canComment();
  byId("changes").classList.toggle("takes-comments", isOpen);
  byId("how-to-comment").hidden = !(isOpen && byId("changes").querySelector(LINE));
  for (const lines of byId("changes").querySelectorAll(".lines")) {
    // Each file is one stop for Tab: its first line, or the one that was last visited.
    if (!isOpen) lines.querySelectorAll(".line[tabindex]").forEach((row) => row.removeAttribute("tabindex"));
    else if (!lines.querySelector(".line[tabindex]")) lines.querySelector(LINE)?.setAttribute("tabindex", 0);
  }
  for (const [key, box] of boxes) {
    if (box.isConnected && box.shownAt === shownCommit()) continue;
    box.remove();
    boxes.delete(key);
  }
  for (const comment of stored()) {
    const area = (boxes.get(keyOf(comment)) ?? addBox(comment, rowOf(comment))).querySelector("textarea");
    if (area.value !== comment.body) area.value = comment.body;
  }
  for (const carry of byId("other-comments").querySelectorAll(".carry")) carry.hidden = !isOpen;
  byId("other-comments").hidden = !byId("other-comments").children.length;
  count();
}

function onKey(event) {
  const row = event.target;
  if (!row.matches(`.takes-comments ${LINE}`) || event.ctrlKey || event.metaKey || event.altKey) return;
  const rows = [...row.parentElement.querySelectorAll(LINE)];
  const step = { ArrowDown: 1, ArrowUp: -1, PageDown: 20, PageUp: -20, End: Infinity, Home: -Infinity }[event.key];
  if (!step && event.key !== "Enter") return;
  event.preventDefault();
  if (step) focusRow(rows[Math.max(0, Math.min(rows.length - 1, rows.indexOf(row) + step))]);
  else open(row);
}

// A mouse presses the number, as it also selects the code. A finger may press anywhere on the line.
function onClick({ target, pointerType }) {
  const row = target.closest(`.takes-comments ${LINE}`);
  if (row && (target === row || pointerType === "touch")) open(row);
}

// One that was edited after it was sent has not been delivered, and stays.
export function forget(sent) {
  sent.filter((comment) => JSON.parse(localStorage.getItem(keyOf(comment)))?.body === comment.body).forEach(remove);
  for (const [key, box] of boxes) if (!localStorage.getItem(key)) box.remove();
  show();
}

if (byId("changes")?.dataset.goal) {
  addEventListener("keydown", onKey);
  addEventListener("click", onClick);
  addEventListener("morphed", () => byId("changes") && show());
  addEventListener("storage", ({ key, newValue }) => {
    if (newValue === null) boxes.get(key)?.remove();
    show();
  });
  show();
}
