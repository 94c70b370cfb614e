// A run that ends, or an answer from elsewhere, takes forms off the page. Their text and refusals stay.
import { isSending, isUnconfirmed } from "./forms.js";

const element = (tag, fields) => Object.assign(document.createElement(tag), fields);
const look = () => ({ address: location.href, forms: [...document.querySelectorAll("#run form[data-api], form.approval")] });
const shelf = element("div", { id: "leftovers", className: "stack" });
let before = look();

function keep(form) {
  const problem = form.querySelector(".problem")?.textContent;
  const refusal = problem && !isUnconfirmed(problem) && `Your last press was refused: ${problem}`;
  const typed = [...form.querySelectorAll("textarea")].filter((area) => area.value !== area.defaultValue);
  if (!refusal && !typed.length) return;
  const box = element("div", { className: "callout stack", role: "alert" });
  if (refusal) box.append(element("p", { textContent: refusal }));
  if (typed.length) box.append(element("p", { textContent: "The form that you typed in no longer applies. Your text is here to copy." }));
  box.append(...typed.map(({ value }) => element("textarea", { value, readOnly: true, ariaLabel: "What you typed" })));
  box.append(element("button", { type: "button", textContent: "Dismiss", onclick: () => dismiss(box) }));
  shelf.append(box);
  document.getElementById("main").before(shelf);
}

function dismiss(box) {
  box.remove();
  if (!shelf.firstChild) shelf.remove();
  document.getElementById("main").focus({ preventScroll: true });
}

addEventListener("morphed", () => {
  const { address, forms } = before;
  before = look();
  if (address !== before.address) return; // as in a replay, after which the forms come back
  for (const form of forms.filter((each) => !each.isConnected)) {
    if (isSending(form)) form.addEventListener("refused", () => keep(form));
    else keep(form);
  }
});
