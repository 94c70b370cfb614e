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
