// The chart: a lane for each program, for each object of the user's and for each node, a bar for each pod, and the marks.

const STATES = [
  "running", "disconnected", "stopped", "present", "unscheduled", "waiting", "starting", "ready", "unready", "crashing",
  "terminating", "succeeded", "failed",
];
const MARKS = {
  struck: ["\u25C6", "the sweep's fault"],
  fault: ["\u2716", "fault"],
  eviction: ["\u25B2", "eviction"],
  refusal: ["\u25B3", "eviction refused"],
};
const MOST_LANES = { unfiltered: 8, filtered: 60 };
const MOST_NODES_IN_ORDER = 12;

function span(made, from, to) {
  made.style.left = `${from}%`;
  if (to !== undefined) made.style.width = `${Math.max(to - from, 0)}%`;
  return made;
}

function lane(name, height, className = "") {
  const track = element("div", "track");
  track.style.minHeight = `${height}px`;
  return [element("div", `lane ${className}`, element("div", "name", ...[name].flat()), track), track];
}

function periods(subject, axis) {
  const { states, end } = subject;
  return states.map(({ at, state }, index) => [axis.x(at), axis.x(states[index + 1]?.at ?? end), state]);
}

// One element, whose background has the colours of its states.
function bar(subject, axis, height, top) {
  const [from, to] = [axis.x(subject.states[0].at), axis.x(subject.end)];
  const made = choosable(span(element("button", `bar ${subject.type}`), from, to), { subject });
  const within = (x) => `${(100 * (x - from)) / (to - from || 1)}%`;
  const stops = periods(subject, axis).map(([start, end, state]) => `var(--${state}) ${within(start)} ${within(end)}`);
  Object.assign(made.style, { background: `linear-gradient(90deg, ${stops})`, height: `${height}px`, top: `${top}px` });
  made.title = `${subject.kind} ${subject.name}: ${subject.end === null ? subject.states.at(-1).state : "removed"}`;
  return made;
}

function markSymbol(mark, axis, top) {
  const symbol = span(element("button", `mark ${mark.type}`, MARKS[mark.type][0]), axis.x(mark.at));
  symbol.style.top = `${top}px`;
  symbol.title = symbol.ariaLabel = mark.text;
  return choosable(symbol, { subject: mark.subject, row: mark.row, mark });
}

// Whether a row gets a dash on a lane: a log line, or a request of the user's code. Watches would only be noise.
const isOnLane = (row) => row.point === "program.log" || (row.own && row.kind !== "Event" && row.point !== "api.watch");

// Of the dashes that would cover each other, one is drawn: a failure, if there is one.
function dashes(entries, axis) {
  const slots = new Map();
  for (const entry of entries) {
    const slot = `${entry.look === "log"} ${Math.round(axis.x(entry.at) * 3 * axis.zoom)}`;
    if (slots.get(slot)?.look !== "refused") slots.set(slot, entry);
  }
  return [...slots.values()].map(({ at, look, title, target }) => {
    const made = span(element("i", `dash ${look}`), axis.x(at));
    made.title = title;
    targets.set(made, target);
    return made;
  });
}

function rowDash(row, subject) {
  let look = row.failed ? "refused" : "request";
  if (row.point === "program.log") look = "log";
  return { at: row.at, look, title: `${row.point} ${row.text}`, target: { subject, row } };
}

function subjectLane(run, subject, marks, axis) {
  const [made, track] = lane([element("span", "", shortName(subject)), element("small", "kind", subject.kind)], 25, "single");
  made.firstChild.title = `${subject.kind} ${subject.name}`;
  const writes = subject.writes.map(({ at, row, headline }) => {
    return { at, look: "request", title: headline, target: { subject, row: run.rowAt.get(row) } };
  });
  const rows = subject.rows.filter((row) => isOnLane(row) && (subject.type === "program" || row.failed));
  track.append(
    bar(subject, axis, 14, 5),
    ...dashes([...writes, ...rows.map((row) => rowDash(row, row.subject ?? subject))], axis),
    ...marks.map((mark) => markSymbol(mark, axis, 4)),
  );
  return made;
}

// Pods whose lives don't overlap share a row.
function nodeLane(name, nodes, pods, marks, axis, rowHeight) {
  const [rowEnds, tops] = [[], new Map()];
  for (const pod of pods.sort((a, b) => a.states[0].at - b.states[0].at)) {
    const free = rowEnds.findIndex((end) => end + 1 < axis.x(pod.states[0].at));
    const row = free < 0 ? rowEnds.length : free;
    rowEnds[row] = axis.x(pod.end);
    tops.set(pod, 5 + row * rowHeight);
  }
  const label = nodes.length ? choosable(element("button", "", name), { subject: nodes.at(-1) }) : name || "(no node)";
  const [made, track] = lane(label, Math.max(rowEnds.length * rowHeight + 7, 26), "node");
  if (rowHeight <= 12 && pods.length > 1) made.firstChild.append(element("small", "", `${pods.length} pods`));
  made.classList.toggle("was-down", nodes.some((node) => node.states.some(({ state }) => state === "down")));
  for (const [from, to, state] of nodes.flatMap((node) => periods(node, axis))) {
    if (state !== "up") track.appendChild(span(element("div", state), from, to)).title = `${name}: ${state}`;
  }
  for (const pod of pods) {
    const drawn = track.appendChild(bar(pod, axis, { 19: 16, 7: 6, 3: 3 }[rowHeight], tops.get(pod)));
    if (rowHeight > 12) drawn.append(shortName(pod));
  }
  // A mark for the whole node sits on the lane's upper edge, where it can't be taken for one pod's.
  const topOf = (mark) => (tops.has(mark.subject) ? tops.get(mark.subject) + (rowHeight - 19) / 2 : -3);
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
    free = x + (100 * (text.length * 7 + 10)) / width;
    const tick = track.appendChild(span(element("div", "tick", text), x));
    tick.classList.toggle("last", free > 102);
  }
  for (const mark of strayMarks) track.append(markSymbol(mark, axis, 20));
  steps.forEach((step, index) => {
    const label = span(element("div", "step", step.text), axis.x(step.at), axis.x(steps[index + rows]?.at ?? null) - 0.3);
    label.style.top = `${stepsTop + (index % rows) * 17}px`;
    track.appendChild(label).title = step.text;
  });
  return made;
}

function backdrop(run, axis) {
  const rules = run.marks.filter((mark) => mark.type === "step" || mark.type === "struck");
  return element(
    "div", "track backdrop",
    ...axis.gaps.map((gap) => span(element("div", "gap"), ...gap)),
    ...rules.map((mark) => span(element("div", `rule of-${mark.type}`), axis.x(mark.at))),
  );
}

function drawChart(chart, run, axis, width, { subjects, isFiltered }) {
  const ofType = grouped(subjects, (subject) => subject.type);
  const [programs, objects, pods, nodes] = ["program", "object", "pod", "node"].map((type) => ofType.get(type) ?? []);
  const most = MOST_LANES[isFiltered ? "filtered" : "unfiltered"];
  const singles = [...programs.slice(0, most), ...objects.filter((object) => isFiltered || object.interest).slice(0, most)];
  const podsByNode = grouped(pods, (pod) => pod.node);
  const nodesByName = grouped(run.subjects.filter((subject) => subject.type === "node"), (node) => node.name);
  const names = [...new Set([...nodes.map((node) => node.name), ...podsByNode.keys()])].sort(naturally);

  // Faults stay whatever the filter, in the head if their lane is gone.
  const homes = new Map([...singles.map((subject) => [subject, subject]), ...pods.map((pod) => [pod, pod.node])]);
  for (const name of names) for (const node of nodesByName.get(name) ?? []) homes.set(node, name);
  const isKept = (mark) => mark.type === "fault" || mark.type === "struck" || !isFiltered || homes.has(mark.subject);
  const marks = run.marks.filter((mark) => mark.type !== "step" && isKept(mark));
  const marksAt = grouped(marks, (mark) => homes.get(mark.subject) ?? homes.get(mark.row?.program) ?? null);

  // Among many nodes, those with a mark or with a pod that is not well would be out of sight.
  const trouble = (name) => {
    const isMarked = marksAt.has(name) || nodesByName.get(name)?.some((node) => node.states.length > 1);
    return 2 * Boolean(isMarked) + Boolean(podsByNode.get(name)?.some(isUnwell));
  };
  if (names.length > MOST_NODES_IN_ORDER) {
    const troubles = new Map(names.map((name) => [name, trouble(name)]));
    names.sort((a, b) => troubles.get(b) - troubles.get(a));
  }

  // Many pods are drawn thin, for an overview. A filter brings back their names.
  const rowHeight = pods.length > 300 ? 3 : pods.length > 80 ? 7 : 19;
  const unseen = programs.length + objects.length - singles.length;
  chart.classList.toggle("dense", rowHeight < 7);
  chart.replaceChildren(
    backdrop(run, axis),
    headLane(run, axis, width, marksAt.get(null) ?? []),
    ...singles.map((subject) => subjectLane(run, subject, marksAt.get(subject) ?? [], axis)),
    ...names.map((name) => {
      const [lives, own, marked] = [nodesByName, podsByNode, marksAt].map((groups) => groups.get(name) ?? []);
      return nodeLane(name, lives, own, marked, axis, rowHeight);
    }),
  );
  byId("unseen").textContent = unseen ? `${unseen} more without a lane: filter, or pick one under Story` : "";
}

function swatch(state) {
  const made = element("span", `swatch ${state}`);
  if (STATES.includes(state) || state === "gap") made.style.background = `var(--${state})`;
  return made;
}

// Only what occurs in the run.
function drawLegend(legend, run) {
  const states = run.subjects.flatMap((subject) => subject.states.map(({ state }) => state));
  const used = new Set([...states, ...run.marks.map((mark) => mark.type), ...run.rows.map((row) => row.point)]);
  const entries = (names, draw) => names.filter((name) => used.has(name)).map((name) => element("li", "", ...draw(name)));
  legend.replaceChildren(
    ...entries(STATES, (state) => [swatch(state), state]),
    ...entries(Object.keys(MARKS), (type) => [element("b", type, MARKS[type][0]), MARKS[type][1]]),
    ...entries(["down", "cordoned"], (state) => [swatch(state), `node ${state}`]),
    ...entries(["present"], () => [element("i", "dash request"), "write or request"]),
    ...(run.rows.some((row) => row.failed && isOnLane(row)) ? [element("li", "", element("i", "dash refused"), "refused")] : []),
    ...entries(["program.log"], () => [element("i", "dash log"), "log line"]),
    element("li", "", swatch("gap"), "time passes"),
    Object.assign(element("li"), { id: "unseen" }),
  );
}
