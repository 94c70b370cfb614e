// The API's advice names fields, as in "pass `allow_dirty`". On a page, it names their controls.

function controlFor(form, name) {
  const names = [name, `${name}.*`, `guardrails.${name}`];
  return [...form.elements].find((field) => names.includes(field.name) && field.labels?.length);
}

function titleOf(field) {
  const label = field.labels[0].cloneNode(true);
  label.querySelectorAll("select, textarea").forEach((inner) => inner.remove());
  return label.textContent.trim();
}

// Returns the message in the form's own words, and unfolds each control that it names.
export function advised(form, message) {
  return message.replace(/(pass )?`([\w.]+)`/g, (whole, pass, name) => {
    const field = controlFor(form, name);
    if (!field) return whole;
    field.closest("details")?.setAttribute("open", "");
    const verb = field.type === "checkbox" ? "tick " : "fill in ";
    return `${pass ? verb : ""}“${titleOf(field)}”`;
  });
}

addEventListener("refused", ({ target: form }) => {
  const problem = form.querySelector(".problem");
  const words = problem && advised(form, problem.textContent);
  if (words && words !== problem.textContent) problem.textContent = words;
});
