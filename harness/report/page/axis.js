"use strict";
// The horizontal axis. Most work takes no virtual time, so each instant gets room for its changes in their order,
// and the time between two instants becomes a shaded gap that grows only with its logarithm.

function formatTime(seconds) {
  const short = (value) => String(Number(value.toFixed(3)));
  if (seconds < 60) return `${short(seconds)}s`;
  const parts = [[Math.floor(seconds / 3600), "h"], [Math.floor(seconds / 60) % 60, "m"], [short(seconds % 60), "s"]];
  return parts.filter(([amount]) => Number(amount)).map((part) => part.join("")).join("");
}

function timeOf(run, index) {
  let [low, high] = [0, run.instants.length - 1];
  if (high < 0 || index < 0) return 0;
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (run.instants[middle][0] <= index) low = middle;
    else high = middle - 1;
  }
  return run.instants[low][1];
}

// The places in the log that are drawn, grouped by their time.
function drawnPlaces(run) {
  const times = new Map(run.marks.map((mark) => [mark.at, mark.time ?? timeOf(run, mark.at)]));
  for (const life of [...run.pods, ...run.nodes.filter((node) => node.changes.length > 1)]) {
    for (const at of [...life.changes.map(([index]) => index), life.end ?? -1]) times.set(at, timeOf(run, at));
  }
  const instants = new Map([[0, []]]);
  for (const [at, time] of [...times].sort((a, b) => a[0] - b[0])) {
    if (!instants.has(time)) instants.set(time, []);
    instants.get(time).push(at);
  }
  if (!instants.has(run.end)) instants.set(run.end, []);
  return instants;
}

// Gives `x(place)` in percent, the ticks, and the gaps in which time passes.
function makeAxis(run, toScale) {
  const [positions, ticks, gaps] = [new Map(), [], []];
  const steps = new Set(run.marks.filter((mark) => mark.type === "step").map((mark) => mark.at));
  let [cursor, previous] = [0, 0];
  for (const [time, places] of drawnPlaces(run)) {
    const gap = toScale ? time - previous : Math.log2(1 + time - previous) * 0.8;
    if (gap > 0) gaps.push([cursor, (cursor += gap)]);
    ticks.push([cursor, time]);
    for (const at of places) {
      positions.set(at, cursor);
      if (!toScale) cursor += steps.has(at) ? 1.5 : 1.6 / Math.sqrt(places.length) + 0.02;
    }
    previous = time;
  }
  const percent = (position) => (100 * position) / (cursor * 1.06 || 1);
  return {
    x: (at) => (at === null ? 100 : percent(positions.get(at) ?? 0)),
    ticks: ticks.map(([position, time]) => [percent(position), time]),
    gaps: toScale ? [] : gaps.map((gap) => gap.map(percent)),
  };
}
