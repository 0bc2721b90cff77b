// The horizontal axis. Most work takes no virtual time, so each instant gets room for its changes in their order,
// and the time between two instants becomes a shaded gap that grows only with its logarithm.

const WIDEST_INSTANT = 14;

function formatTime(seconds) {
  const short = (value) => String(Number(value.toFixed(3)));
  if (seconds < 60) return `${short(seconds)}s`;
  const parts = [
    [Math.floor(seconds / 86400), "d"], [Math.floor(seconds / 3600) % 24, "h"],
    [Math.floor(seconds / 60) % 60, "m"], [short(seconds % 60), "s"],
  ];
  return parts.filter(([amount]) => Number(amount)).map((part) => part.join("")).join("");
}

function timeOf(run, place) {
  let [low, high] = [0, run.instants.length - 1];
  if (high < 0 || place < 0) return run.start;
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (run.instants[middle][0] <= place) low = middle;
    else high = middle - 1;
  }
  return run.instants[low][1];
}

const timeLabel = (run, place) => `+${formatTime(timeOf(run, place))}`;

// The places that get room, grouped by their time. A log line alone gets none: it is drawn inside a gap.
function drawnPlaces(run) {
  const places = new Set(run.marks.map((mark) => mark.at));
  for (const subject of run.subjects) {
    const isStill = subject.type === "node" && subject.states.length === 1 && timeOf(run, subject.states[0].at) === run.start;
    if (!isStill) for (const { at } of subject.states) places.add(at);
    if (subject.end !== null) places.add(subject.end);
    if (subject.type === "object") for (const { at } of subject.writes) places.add(at);
  }
  for (const row of run.rows) if (isOnLane(row) && row.point !== "program.log") places.add(row.at);
  const times = new Set([...places].map((place) => timeOf(run, place)));
  for (const row of run.rows) if (row.point === "program.log" && times.has(timeOf(run, row.at))) places.add(row.at);
  const instants = grouped([...places].sort((a, b) => a - b), (place) => timeOf(run, place));
  return new Map([[run.start, []], ...instants, [run.end, instants.get(run.end) ?? []]]);
}

// Gives `x(place)` in percent, the ticks, and the gaps in which time passes.
function makeAxis(run, toScale) {
  const [positions, ticks, gaps] = [new Map(), [], []];
  const steps = new Set(run.marks.filter((mark) => mark.type === "step").map((mark) => mark.at));
  let [cursor, previous] = [0, run.start];
  for (const [time, places] of drawnPlaces(run)) {
    const gap = toScale ? time - previous : Math.log2(1 + time - previous) * 0.8;
    if (gap > 0) gaps.push([cursor, (cursor += gap), previous, time]);
    ticks.push([cursor, time]);
    for (const at of places) {
      positions.set(at, cursor);
      if (!toScale) cursor += steps.has(at) ? 1.5 : Math.min(1.6 * places.length ** 0.45, WIDEST_INSTANT) / places.length;
    }
    previous = time;
  }
  const inGap = (time) => {
    const [from, to, start, end] = gaps.find((gap) => time <= gap[3]) ?? [];
    return time > start ? from + ((to - from) * (time - start)) / (end - start) : (from ?? 0);
  };
  for (const row of run.rows) {
    if (row.point === "program.log" && !positions.has(row.at)) positions.set(row.at, inGap(timeOf(run, row.at)));
  }
  const percent = (position) => (100 * position) / (cursor * 1.06 || 1);
  return {
    x: (at) => (at === null ? 100 : percent(positions.get(at) ?? 0)),
    ticks: ticks.map(([position, time]) => [percent(position), time]),
    gaps: toScale ? [] : gaps.map((gap) => gap.slice(0, 2).map(percent)).filter(([from, to]) => to - from > 0.1),
  };
}
