// The keyboard. The chart and the list are one tab stop each; inside them the arrow keys move, and Enter opens.

const KEY_STEPS = {
  ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1, PageDown: 20, PageUp: -20, Home: -Infinity, End: Infinity,
};

function makeTabStop(group, stop = group.querySelector(".stop")) {
  for (const other of group.querySelectorAll(".stop[tabindex='0']")) other.tabIndex = -1;
  if (stop) stop.tabIndex = 0;
}

function enableKeys(group) {
  group.addEventListener("focusin", (event) => targets.has(event.target) && makeTabStop(group, event.target));
  group.addEventListener("keydown", (event) => {
    if (!targets.has(event.target) || event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key === "Enter" || event.key === " ") {
      event.target.click();
    } else if (event.key in KEY_STEPS) {
      const stops = [...group.querySelectorAll(".stop")];
      const next = stops.indexOf(event.target) + KEY_STEPS[event.key];
      stops[Math.min(Math.max(next, 0), stops.length - 1)].focus();
    } else {
      return;
    }
    event.preventDefault();
  });
}
