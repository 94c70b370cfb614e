// What access.py measures in a page. Each function returns a list of faults, in words.
window.access = (() => {
  const CONTROLS = "a[href], button, input, select, textarea, summary, [tabindex='0'], [role=button]";
  const nameOf = (element) => element.outerHTML.replace(/\s+/g, " ").slice(0, 130);
  const shows = (element) => element.checkVisibility({ visibilityProperty: true }) && !element.disabled;
  const controls = () => [...document.querySelectorAll(CONTROLS)].filter(shows);

  async function violations(options) {
    const found = (await axe.run(document, { resultTypes: ["violations"], ...options })).violations;
    const grave = found.filter(({ impact }) => ["serious", "critical"].includes(impact));
    const said = ({ target, failureSummary }) => `${target}: ${failureSummary.split("\n")[1].trim()}`;
    return grave.flatMap(({ id, nodes }) => nodes.map((node) => `axe ${id}: ${said(node)}`));
  }

  function sideways() {
    const { scrollWidth, clientWidth } = document.documentElement;
    return scrollWidth > clientWidth ? [`scrolls sideways: ${scrollWidth} px`] : [];
  }

  // Within a box that a person can scroll sideways, a control may be wider than what shows.
  function isCutOff(element) {
    const { left, right } = element.getBoundingClientRect();
    for (let box = element.parentElement; box; box = box.parentElement) {
      const { overflowX, textOverflow } = getComputedStyle(box);
      if (["auto", "scroll"].includes(overflowX) || textOverflow === "ellipsis") return false;
      const edges = box.getBoundingClientRect();
      const clips = overflowX !== "visible" || box === document.documentElement;
      if (clips && (left < edges.left - 1 || right > edges.right + 1)) return true;
    }
    return false;
  }

  function isCovered(element) {
    const isOnTop = ({ left, right, top, bottom }) => [0.5, 0.1, 0.9].some((share) => {
      const between = (low, high, most) => Math.max(low, 0) * (1 - share) + Math.min(high, most) * share;
      return element.contains(document.elementFromPoint(between(left, right, innerWidth), between(top, bottom, innerHeight)));
    });
    return ![...element.getClientRects()].some(isOnTop);
  }

  function hasRing(element) {
    const { outlineStyle, outlineWidth, outlineColor } = getComputedStyle(element);
    return outlineStyle !== "none" && parseFloat(outlineWidth) > 0 && outlineColor !== "rgba(0, 0, 0, 0)";
  }

  // A walk by Tab goes from a button put before the page to one put after it.
  let first, last, reached, faults;

  function noteFocus() {
    const element = document.activeElement;
    if (reached.has(last) || reached.has(element)) return;
    reached.add(element);
    if (element === last) return;
    if (!hasRing(element)) faults.push(`no visible focus: ${nameOf(element)}`);
    if (isCutOff(element)) faults.push(`cut off: ${nameOf(element)}`);
    else if (isCovered(element)) faults.push(`covered: ${nameOf(element)}`);
  }

  function beginWalk() {
    [first, last] = [document.createElement("button"), document.createElement("button")];
    [reached, faults] = [new Set([first]), []];
    document.body.prepend(first);
    document.body.append(last);
    last.onkeydown = (event) => event.preventDefault();
    first.focus();
    addEventListener("keyup", noteFocus, true);
    return controls().length;
  }

  function endWalk() {
    removeEventListener("keyup", noteFocus, true);
    const missed = controls().filter((control) => !reached.has(control));
    if (!reached.has(last)) faults.push(`trapped: ${nameOf(document.activeElement)}`);
    else faults.push(...missed.map((control) => `not reached by Tab: ${nameOf(control)}`));
    first.remove();
    last.remove();
    return faults;
  }

  const hasWalked = () => reached.has(last);
  const hasUnwalked = () => controls().some((control) => !reached.has(control));
  return { violations, sideways, beginWalk, endWalk, hasWalked, hasUnwalked };
})();
