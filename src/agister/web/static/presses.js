// A control that changes something takes only a press that was meant for it.
//
// One that has just come under the pointer or the focus, or now does something else, waits a
// moment, and is aria-disabled meanwhile. That covers every button that sends a data-api form,
// and whatever is marked data-changes.
import { toast } from "./toast.js";

const REACTION = 600; // ms in which a person cannot yet have seen a change
const SECOND_PRESS = 1200; // ms in which a press may be the second of a slow pair
const CANDIDATES = "button, input[type=submit], a[data-marks], [data-changes]";

const apiOf = (control) => (control.type === "submit" ? (control.dataset.api ?? control.form?.dataset.api) : undefined);
const changes = (control) => control.matches("[data-marks], [data-changes]") || Boolean(apiOf(control));
const covers = (box, { x, y }) => Boolean(box) && x >= box.left && x <= box.right && y >= box.top && y <= box.bottom;

// A refresh can give an element another's job, so the element alone does not say what it does.
function meaningOf(control) {
  const named = [...(control.form?.elements ?? [])].filter((field) => field.type === "hidden");
  return JSON.stringify([apiOf(control), control.href, control.name, control.value, named.map((field) => field.value)]);
}

let places = new Map(); // of the controls that show
const waits = new WeakMap(); // { until, forKeys, boxes it had before, timer }
let press = null; // the one under way: { time, x, y } or { time, isKey, isHeld }
let last = JSON.parse(sessionStorage.getItem("press")); // the one before, also on the page before

function wait(control, until, { from = null, forKeys = false } = {}) {
  const old = waits.get(control);
  const running = old?.until > Date.now() ? old : { until: 0, boxes: [] };
  until = Math.max(until, running.until);
  clearTimeout(old?.timer);
  const timer = setTimeout(() => (control.ariaDisabled = null), until - Date.now() + 20);
  waits.set(control, { until, timer, forKeys: forKeys || running.forKeys, boxes: [...running.boxes.slice(-9), from] });
}

function measure() {
  const shown = [...document.querySelectorAll(CANDIDATES)].filter((each) => changes(each) && each.checkVisibility());
  const placeOf = (control) => ({ box: control.getBoundingClientRect(), meaning: meaningOf(control), scrollX, scrollY });
  return new Map(shown.map((control) => [control, placeOf(control)]));
}

// To have moved, it must lie elsewhere both in the window and on the page: scrolling changes one.
function hasMoved(was, now) {
  const [across, down] = [now.box.left - was.box.left, now.box.top - was.box.top];
  const onPage = Math.hypot(across + now.scrollX - was.scrollX, down + now.scrollY - was.scrollY);
  return Math.min(Math.hypot(across, down), onPage) > 3;
}

function look({ isFirst = false } = {}) {
  const before = places;
  places = measure();
  for (const [control, now] of places) {
    const was = before.get(control);
    const isNew = was?.meaning !== now.meaning;
    if (isNew || hasMoved(was, now)) {
      const isInTheWay = last && covers(now.box, last) && last.meaning !== now.meaning;
      const until = Math.max(isFirst && !isInTheWay ? 0 : Date.now() + REACTION, isInTheWay ? last.time + SECOND_PRESS : 0);
      if (until && (!isFirst || Date.now() - last.time < 3 * SECOND_PRESS)) {
        wait(control, until, { from: isNew ? null : was.box, forKeys: isNew && control === document.activeElement });
      }
    }
    if (waits.get(control)?.until > Date.now()) control.ariaDisabled = "true"; // a refresh takes it off
  }
}

function isMeant(control, event, { time, isKey, isHeld, x, y }) {
  const { until = 0, forKeys, boxes } = waits.get(control) ?? {};
  if (x !== undefined) return event.detail < 2 && (time >= until || boxes.every((box) => covers(box, { x, y })));
  const isSecond = isKey && last?.isKey && last.meaning !== meaningOf(control) && time - last.time < SECOND_PRESS;
  return !(isHeld || isSecond || (forKeys && time < until));
}

function remember(done) {
  sessionStorage.setItem("press", JSON.stringify((last = done)));
}

addEventListener("pointerdown", ({ x, y }) => (press = { time: Date.now(), x, y }), true);
addEventListener("keydown", ({ key, repeat }) => {
  if (key !== "Enter" && key !== " ") return (press = null), last?.isKey && remember(null); // as Tab: the person has moved on
  // A held Space presses when it is let go, which is meant if it went down on the same control.
  if (!repeat || key === "Enter" || !press) press = { time: Date.now(), isKey: true, isHeld: repeat };
}, true);
// Where a refresh removes the focused control and puts the focus on another, that one waits too.
let focused = null;
addEventListener("focusin", ({ target }) => {
  if (places.has(focused) && !focused.isConnected && places.has(target)) wait(target, Date.now() + REACTION, { forKeys: true });
  focused = target;
});
addEventListener("input", () => last?.isKey && remember(null), true);

addEventListener("click", (event) => {
  const control = event.target.closest?.(CANDIDATES);
  // A screen reader or a script clicks with no press before it.
  const own = press && Boolean(press.isKey) === !event.detail ? press : { time: Date.now() };
  press = null;
  if (!control || !changes(control)) return own.x === undefined || remember({ ...own, time: Date.now() });
  look();
  if (isMeant(control, event, own)) return remember({ ...own, time: Date.now(), meaning: meaningOf(control) });
  event.preventDefault();
  event.stopImmediatePropagation();
  if (last?.meaning === meaningOf(control)) return; // the same thing twice needs no word
  wait(control, Date.now() + REACTION, { forKeys: own.isKey }); // so that drumming never gets through
  control.ariaDisabled = "true";
  toast("The page had just changed, so that press did nothing. Look, then press again.");
}, true);

look({ isFirst: true });
const changing = { attributeFilter: ["hidden", "open", "class", "value", "data-api", "href", "id", "aria-disabled"] };
const observer = new MutationObserver(() => (look(), observer.takeRecords()));
observer.observe(document.body, { subtree: true, childList: true, characterData: true, ...changing });
for (const name of ["scroll", "resize", "input"]) addEventListener(name, () => (places = moved(places)), true);

// What a person moves, by scrolling or typing, surprises nobody.
function moved(known) {
  return new Map([...measure()].filter(([control, now]) => known.get(control)?.meaning === now.meaning));
}
