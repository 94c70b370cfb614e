// Enter in a field does not send a form that calls the API, since most of them spend money.
//
//   Ctrl+Enter or Cmd+Enter  presses the form's primary button, or its only one
//   data-enter               on or around a one-line field, lets plain Enter do so
//   data-line                on a textarea, keeps it to one line

function buttonOf(form) {
  const buttons = [...form.elements].filter((each) => each.type === "submit" && each.matches(":enabled") && each.checkVisibility());
  if (buttons.length === 1) return buttons[0];
  return buttons.find((each) => each.matches(".primary:not([name=decision])")); // a reason may be for Reject
}

addEventListener("keydown", (event) => {
  const { target } = event;
  if (event.key !== "Enter" || !target.form?.matches("[data-api], :has([data-api])")) return;
  const isLine = target.matches("input:not([type=submit], [type=button], [type=file]), [data-line]");
  const isComposing = event.isComposing || event.keyCode === 229; // Safari gives only the second
  const isPlain = !event.shiftKey && !event.altKey;
  const sends = event.ctrlKey || event.metaKey || (isLine && isPlain && target.closest("[data-enter], [data-saving]"));
  if (isLine || (sends && !isComposing)) event.preventDefault();
  if (sends && !isComposing && !event.repeat) buttonOf(target.form)?.click();
});
