// Give each POST an Idempotency-Key, and the same one until that request has succeeded.
//
// A key is filed under a digest of the request, in the tab's storage. So it survives a reload,
// a changed form gets another, and so does the same form after a success.
import { call, encode } from "./api.js";
import { toast } from "./toast.js";

const COUNTED_ONCE = "You had sent this before and got no answer. It counts once; to repeat it, send it again.";

async function nameOf(path, body) {
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(`${path} ${encode(body)}`));
  return `sent ${new Uint32Array(digest).join("-")}`;
}

export async function callOnce(method, url, body) {
  if (method !== "POST") return call(method, url, body);
  const path = url.replace(/\?revision=.*/, ""); // a press stays the same one if its template has changed
  const name = await nameOf(path, body);
  const { key, isOpen } = JSON.parse(sessionStorage.getItem(name)) ?? { key: crypto.randomUUID() };
  const keep = (isOpen) => sessionStorage.setItem(name, JSON.stringify({ key, isOpen }));
  keep(true);
  try {
    const answer = await call(method, url, body, { "Idempotency-Key": key });
    sessionStorage.removeItem(name);
    if (isOpen) {
      toast(COUNTED_ONCE, 12);
      sessionStorage.setItem("repeated", Date.now()); // for the page that the form leads to
    }
    return answer;
  } catch (error) {
    if (error.status < 500) keep(isOpen);
    if (error.field === "Idempotency-Key" && error.run_id) { // its template has changed since
      sessionStorage.removeItem(name);
      error.message = `Your earlier press started run ${error.run_id}. Press again to start another.`;
    }
    throw error;
  }
}

if (Date.now() - sessionStorage.getItem("repeated") < 10_000) toast(COUNTED_ONCE, 12);
sessionStorage.removeItem("repeated");
