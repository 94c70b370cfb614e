// The API as the pages call it. The token is kept for this origin alone, port included.

export const SILENT = "The server does not answer. Runs go on without it.";
export const SIGN_IN = "The server has a new token, or yours has ended. Sign in again in another tab, and go on here.";

// JSON as it was typed. Through JavaScript's numbers, a long id would be rounded and 1.0 become 1.
export class JsonText {
  constructor(text) {
    JSON.parse(text); // throws unless it is one whole value
    this.text = text;
  }
}

export function encode(value) {
  if (value instanceof JsonText) return value.text;
  if (Array.isArray(value)) return `[${value.map(encode)}]`;
  if (value === null || typeof value !== "object") return JSON.stringify(value);
  const pairs = Object.entries(value).filter(([, inner]) => inner !== undefined);
  return `{${pairs.map(([name, inner]) => `${JSON.stringify(name)}:${encode(inner)}`)}}`;
}

let trouble = null;
let probe;

// Show what keeps the page from the server, or with null that nothing does. It fires `connection`.
function setTrouble(text) {
  if (text === trouble) return;
  trouble = text;
  Object.assign(document.getElementById("notice"), { textContent: text ?? "", hidden: !text });
  dispatchEvent(new CustomEvent("connection", { detail: text }));
}

// Fetch a whole answer. After a failure, keep asking until the server is back.
export async function reach(url, options) {
  try {
    const response = await fetch(url, options);
    if ([502, 503, 504].includes(response.status)) throw new Error("a proxy answered for it");
    const text = await response.text();
    const isRefused = response.status === 401 || (response.redirected && new URL(response.url).pathname === "/login");
    if (isRefused) setTrouble(SIGN_IN);
    else if (trouble === SILENT || url.startsWith("/api/")) setTrouble(null); // only the API tries the token
    return { response, text, isRefused };
  } catch {
    setTrouble(SILENT);
    throw Object.assign(new Error(SILENT), { isUnanswered: true });
  } finally {
    clearTimeout(probe);
    if (trouble) probe = setTimeout(() => call("GET", "/notifications/unread-count").catch(() => null), 1000);
  }
}

export async function call(method, path, body, headers = {}) {
  const { response, text, isRefused } = await reach(`/api/v1${path}`, {
    method,
    body: body === undefined ? undefined : encode(body),
    headers: {
      Authorization: `Bearer ${localStorage.getItem("token")}`,
      "Content-Type": "application/json",
      ...headers,
    },
  });
  const answer = response.status === 204 ? {} : JSON.parse(text);
  if (response.ok) return answer;
  throw Object.assign(new Error(), answer.error, { status: response.status }, isRefused && { message: SIGN_IN });
}
