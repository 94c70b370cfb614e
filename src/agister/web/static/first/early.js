// Loaded before the page is drawn, or the other theme would flash.
document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
document.documentElement.dataset.lacks = localStorage.getItem("lacks") ?? ""; // see scopes.css

// A form that is sent before the other scripts have come waits for them.
{
  let waiting = null;
  const hold = (event) => {
    event.preventDefault();
    event.stopImmediatePropagation();
    waiting = event;
  };
  addEventListener("submit", hold, true);
  addEventListener("DOMContentLoaded", () => {
    removeEventListener("submit", hold, true);
    waiting?.target.requestSubmit(waiting.submitter);
  });
}

// Until those scripts have come, what they would refuse does nothing.
{
  const early = new AbortController();
  const options = { capture: true, signal: early.signal };
  const last = JSON.parse(sessionStorage.getItem("press")); // see presses.js
  const isCalling = (control) => control?.form?.matches("[data-api], :has([data-api])");
  addEventListener("keydown", (event) => {
    const isStray = event.repeat || event.target.matches("input");
    if (event.key === "Enter" && isStray && isCalling(event.target)) event.preventDefault();
  }, options);
  addEventListener("click", (event) => {
    const isSecond = last && Date.now() - last.time < 1200 && Math.hypot(event.x - last.x, event.y - last.y) < 10;
    if (isSecond && isCalling(event.target.closest("button"))) event.preventDefault();
  }, options);
  addEventListener("DOMContentLoaded", () => early.abort());
}
