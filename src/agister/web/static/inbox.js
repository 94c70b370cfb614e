// Following a notification's link marks it as read.
import { call } from "./api.js";

addEventListener("click", async (event) => {
  const link = event.target.closest("a[data-marks]");
  if (!link) return;
  const marking = call("POST", `/notifications/${link.dataset.marks}/read`).catch(() => null);
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  await marking; // leaving the page would cut the request off
  location.assign(link.href);
});
