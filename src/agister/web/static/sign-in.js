// Keep the token of a sign-in link for the API, and go on.
const onward = document.getElementById("signed-in");
if (onward) {
  localStorage.removeItem("signed-out");
  localStorage.setItem("lacks", onward.dataset.lacking);
  localStorage.setItem("token", new URLSearchParams(location.search).get("token").trim());
  location.replace(onward.href); // so the link with the token leaves the history
}
