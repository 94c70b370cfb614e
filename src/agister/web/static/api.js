// The API as the pages call it. The token is kept for this origin alone, port included.

export async function call(method, path, body, headers = {}) {
  const response = await fetch(`/api/v1${path}`, {
    method,
    body: body === undefined ? undefined : JSON.stringify(body),
    headers: {
      Authorization: `Bearer ${localStorage.getItem("token")}`,
      "Content-Type": "application/json",
      ...headers,
    },
  }).catch(() => {
    throw new Error("The server does not answer. Runs go on without it; start it again to see them.");
  });
  const answer = response.status === 204 ? {} : await response.json();
  if (!response.ok) throw Object.assign(new Error(answer.error.message), answer.error, { status: response.status });
  return answer;
}

export function notice(text) {
  Object.assign(document.getElementById("notice"), { textContent: text ?? "", hidden: !text });
}

const onward = document.getElementById("signed-in");
if (onward) {
  localStorage.setItem("token", new URLSearchParams(location.search).get("token").trim());
  localStorage.setItem("lacks", onward.dataset.lacking);
  location.replace(onward.href); // so the link with the token leaves the history
}
