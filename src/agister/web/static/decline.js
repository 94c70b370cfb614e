// A goal's decline. This browser keeps its reason and its comments until a round has them.
import "./forms.js"; // first, so that the stored reason has the last word after a refresh
import { forget, shownCommit, stored } from "./comments.js";

const byId = (id) => document.getElementById(id);
const goal = byId("changes")?.dataset.goal;
const [REASON, SENT] = [`reason ${goal}`, `decline ${goal} `];
const reason = () => localStorage.getItem(REASON) ?? "";
let sent = null;

function showReason() {
  if (byId("reason") && byId("reason").value !== reason()) byId("reason").value = reason();
}

// A comment on an earlier commit makes the decline name that commit, and so the server refuses it.
function onSending({ target, detail: { body } }) {
  if (target.id !== "decline") return;
  const comments = stored();
  body.reason ??= "";
  body.commit = comments.find(({ commit }) => commit !== shownCommit())?.commit ?? shownCommit();
  body.comments = comments.map(({ file, side, line, body }) => ({ file, side, line, body }));
  body.decline_id = crypto.randomUUID();
  sent = { id: body.decline_id, round: Number(target.dataset.opens), reason: body.reason, comments };
  localStorage.setItem(SENT + sent.id, JSON.stringify(sent));
}

function delivered(decline) {
  if (reason() === decline.reason) localStorage.removeItem(REASON);
  localStorage.removeItem(SENT + decline.id);
  forget(decline.comments);
}

// If the answer was lost, the next round tells which decline arrived. Its text cannot, as it is redacted.
function catchUp() {
  for (const key of Object.keys(localStorage).filter((key) => key.startsWith(SENT))) {
    const decline = JSON.parse(localStorage.getItem(key));
    const round = byId(`round-${decline.round}`);
    if (round?.dataset.decline === decline.id) delivered(decline);
    else if (round) localStorage.removeItem(key);
  }
  showReason();
}

function warnOfUnsent({ target: form }) {
  if (!form.matches("#accept, #publish")) return;
  const { length } = stored();
  const unsent = [reason().trim() && "reason", length && `${length} comment${length > 1 ? "s" : ""}`].filter(Boolean);
  const [question] = form.dataset.confirm.split("\n");
  form.dataset.confirm = question + (unsent.length ? `\n\nOnly Decline sends your ${unsent.join(" and ")} to the agent.` : "");
}

if (goal) {
  addEventListener("input", ({ target }) => {
    if (target.id !== "reason") return;
    if (target.value) localStorage.setItem(REASON, target.value);
    else localStorage.removeItem(REASON);
  });
  addEventListener("submit", warnOfUnsent, true);
  addEventListener("sending", onSending, true); // it does not bubble
  addEventListener("answered", ({ target }) => target.id === "decline" && delivered(sent));
  addEventListener("refused", ({ target, detail }) => target.id === "decline" && detail.status < 500 && localStorage.removeItem(SENT + sent.id));
  addEventListener("morphed", () => byId("changes") && catchUp());
  addEventListener("storage", showReason);
  if (byId("reason")?.value && !reason()) localStorage.setItem(REASON, byId("reason").value); // typed before this script came
  catchUp();
}
