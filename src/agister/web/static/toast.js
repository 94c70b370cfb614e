// A line over the foot of the page, which moves nothing and goes by itself.
const line = Object.assign(document.createElement("p"), { id: "toast", ariaLive: "polite" });
document.body.append(line);
let ending;

export function toast(text, seconds = 4) {
  line.textContent = text;
  clearTimeout(ending);
  ending = setTimeout(() => (line.textContent = ""), seconds * 1000);
}
