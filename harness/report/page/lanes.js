// The chart: a lane for each node, a bar for each pod, and the marks.

const POD_STATES = ["unscheduled", "starting", "ready", "unready", "crashing", "terminating", "succeeded", "failed"];
const SYMBOLS = { fault: "\u2716", eviction: "\u25B2", refusal: "\u25B3" };

// Text only ever enters the page as text nodes, through this function.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function span(made, from, to) {
  made.style.left = `${from}%`;
  if (to !== undefined) made.style.width = `${Math.max(to - from, 0)}%`;
  return made;
}

function lane(name, height, className = "") {
  const [label, track] = [element("div", "name", name), element("div", "track")];
  track.style.minHeight = `${height}px`;
  return [element("div", `lane ${className}`, label, track), track];
}

function periods(life, axis) {
  return life.changes.map(([at, state], index) => [axis.x(at), axis.x(life.changes[index + 1]?.[0] ?? life.end), state]);
}

function podBar(pod, axis, rowHeight) {
  const [from, to] = [axis.x(pod.changes[0][0]), axis.x(pod.end)];
  const bar = span(element("button", "pod"), from, to);
  const within = (x) => (100 * (x - from)) / (to - from || 1);
  for (const [start, end, state] of periods(pod, axis)) {
    bar.appendChild(span(element("i"), within(start), within(end))).style.background = `var(--${state})`;
  }
  if (rowHeight > 12) bar.append(element("span", "", pod.name.replace(/^default\//, "")));
  bar.style.height = `${rowHeight - (rowHeight > 12 ? 3 : rowHeight > 3 ? 1 : 0)}px`;
  bar.title = bar.ariaLabel = `${pod.name}: ${pod.end === null ? pod.changes.at(-1)[1] : "removed"}`;
  bar.dataset.pod = pod.uid;
  return bar;
}

function markSymbol(mark, axis, top) {
  const symbol = span(element("div", `mark ${mark.type}`, SYMBOLS[mark.type]), axis.x(mark.at));
  symbol.style.top = `${top}px`;
  symbol.title = mark.text;
  if (mark.pod) symbol.dataset.pod = mark.pod;
  return symbol;
}

// Pods whose lives don't overlap share a row.
function nodeLane(name, lives, pods, marks, axis, rowHeight) {
  const [rowEnds, tops] = [[], new Map()];
  for (const pod of pods) {
    const free = rowEnds.findIndex((end) => end + 1 < axis.x(pod.changes[0][0]));
    const row = free < 0 ? rowEnds.length : free;
    rowEnds[row] = axis.x(pod.end);
    tops.set(pod.uid, 5 + row * rowHeight);
  }
  const [made, track] = lane(name || "(no node)", Math.max(rowEnds.length * rowHeight + 7, 26));
  if (rowHeight <= 12 && pods.length > 1) made.firstChild.append(element("small", "", `${pods.length} pods`));
  for (const [from, to, state] of lives.flatMap((life) => periods(life, axis))) {
    if (state !== "up") track.appendChild(span(element("div", state), from, to)).title = `${name}: ${state}`;
  }
  for (const pod of pods) track.appendChild(podBar(pod, axis, rowHeight)).style.top = `${tops.get(pod.uid)}px`;
  // A mark for the whole node sits on the lane's upper edge, where it can't be taken for one pod's.
  const topOf = (mark) => (tops.has(mark.pod) ? tops.get(mark.pod) + (rowHeight - 19) / 2 : -7);
  for (const mark of marks) track.append(markSymbol(mark, axis, topOf(mark)));
  return made;
}

function headLane(run, axis, width, strayMarks) {
  const steps = run.marks.filter((mark) => mark.type === "step");
  const [rows, stepsTop] = [Math.min(steps.length, 3), strayMarks.length ? 38 : 22];
  const [made, track] = lane("", stepsTop + rows * 17 + 2, "top");
  let free = 0;
  for (const [x, time] of axis.ticks) {
    if (x < free) continue;
    const text = `+${formatTime(time)}`;
    track.append(span(element("div", "tick", text), x));
    free = x + (100 * (text.length * 7 + 10)) / width;
  }
  for (const mark of strayMarks) track.append(markSymbol(mark, axis, 20));
  steps.forEach((step, index) => {
    const label = span(element("div", "step", step.text), axis.x(step.at), axis.x(steps[index + rows]?.at ?? null) - 0.3);
    label.style.top = `${stepsTop + (index % rows) * 17}px`;
    track.appendChild(label).title = step.text;
  });
  return made;
}

function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) (groups.get(keyOf(item)) ?? groups.set(keyOf(item), []).get(keyOf(item))).push(item);
  return groups;
}

function drawChart(chart, run, axis, pods, isFiltered) {
  const [podsByNode, nodeLives] = [grouped(pods, (pod) => pod.node), grouped(run.nodes, (node) => node.name)];
  const names = [...new Set([...(isFiltered ? [] : nodeLives.keys()), ...podsByNode.keys()])];
  names.sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
  const homes = new Map(pods.map((pod) => [pod.uid, pod.node]));
  const marks = run.marks.filter((mark) => mark.type !== "step" && (!isFiltered || homes.has(mark.pod)));
  const marksByNode = grouped(marks, (mark) => homes.get(mark.pod) ?? (names.includes(mark.node) ? mark.node : null));
  const backdrop = element("div", "track backdrop");
  for (const gap of axis.gaps) backdrop.append(span(element("div", "gap"), ...gap));
  for (const mark of run.marks) if (mark.type === "step") backdrop.append(span(element("div", "rule"), axis.x(mark.at)));
  // Many pods are drawn thin, for an overview. A filter brings back their names.
  const rowHeight = pods.length > 300 ? 3 : pods.length > 80 ? 7 : 19;
  chart.classList.toggle("dense", rowHeight < 7);
  chart.replaceChildren(
    backdrop,
    headLane(run, axis, chart.clientWidth - 164, marksByNode.get(null) ?? []),
    ...names.map((name) => {
      const [lives, own, marked] = [nodeLives, podsByNode, marksByNode].map((groups) => groups.get(name) ?? []);
      return nodeLane(name, lives, own, marked, axis, rowHeight);
    }),
  );
}

function swatch(state) {
  const made = element("span", "swatch");
  made.style.background = `var(--${state})`;
  return made;
}

// Only what occurs in the run.
function drawLegend(legend, run) {
  const states = [...run.pods, ...run.nodes].flatMap((life) => life.changes.map((change) => change[1]));
  const used = new Set([...states, ...run.marks.map((mark) => mark.type)]);
  const entries = (names, draw) => names.filter((name) => used.has(name)).map((name) => element("li", "", ...draw(name)));
  const marks = { fault: "scripted fault", eviction: "eviction", refusal: "eviction refused" };
  legend.replaceChildren(
    ...entries(POD_STATES, (state) => [swatch(state), state]),
    ...entries(Object.keys(marks), (type) => [element("b", type, SYMBOLS[type]), marks[type]]),
    ...entries(["down", "cordoned"], (state) => [element("span", `swatch ${state}`), `node ${state}`]),
    element("li", "", swatch("gap"), "time passes"),
  );
}
