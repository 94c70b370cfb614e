// The page of one run: the slider's right end means "now".
import { refresh } from "./morph.js";

const byId = (id) => document.getElementById(id);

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

// If another tab has continued the run, the page then links to that one.
addEventListener("refused", ({ target, detail }) => target.matches("#continue") && detail.field === "run_id" && refresh());
