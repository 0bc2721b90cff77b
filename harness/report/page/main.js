// The controls, and what they redraw.

const FIRST_ROWS = 200;
const MORE_ROWS = 1000;
const MOST_OPTIONS = 500;
const packedRuns = JSON.parse(byId("data").textContent);
const view = { run: null, axis: null, picked: null, listed: [], options: [], target: {} };

function drawLanes() {
  const zoom = 2 ** Number(byId("zoom").value);
  byId("chart").style.width = `${100 * zoom}%`;
  drawChart(byId("chart"), view.run, { ...view.axis, zoom }, view.width * zoom - 240, view.picked);
  makeTabStop(byId("chart"));
  showChosen();
}

function listMore(count) {
  const { run, listed, picked } = view;
  const body = byId("actions");
  body.append(...listed.slice(body.children.length, body.children.length + count).map((row) => listedRow(run, row)));
  const isCut = body.children.length < listed.length;
  const part = isCut ? `the ${byId("newest-first").checked ? "last" : "first"} ${body.children.length} of ` : "";
  byId("action-count").textContent = `${part}${listed.length}${picked.isFiltered ? ` matching, out of ${run.rows.length}` : ""}`;
  byId("more").hidden = !isCut;
}

// A new list starts short again, so that typing stays quick.
function drawList() {
  view.listed = byId("newest-first").checked ? [...view.picked.rows].reverse() : view.picked.rows;
  byId("actions").replaceChildren();
  listMore(FIRST_ROWS);
  makeTabStop(byId("actions"));
}

function drawPicker() {
  view.options = view.picked.subjects.slice(0, MOST_OPTIONS);
  const more = view.picked.subjects.length - view.options.length;
  const groups = [...grouped(view.options.entries(), ([, subject]) => subject.kind)].map(([kind, members]) => {
    members.sort((a, b) => naturally(a[1].name, b[1].name));
    const label = (subject) => `${kind} ${shortName(subject)}${subject.end === null ? "" : " (removed)"}`;
    return Object.assign(element("optgroup", "", ...members.map(([index, each]) => new Option(label(each), index))), { label: kind });
  });
  byId("object").replaceChildren(new Option(more ? `Pick an object (filter for ${more} more)` : "Pick an object", ""), ...groups);
}

// A filter that leaves one object also opens its story.
function applyFilter() {
  const only = { onlyFailed: byId("only-failed").checked, onlyOwn: byId("only-own").checked };
  view.picked = pick(view.run, byId("search").value, only);
  drawList();
  drawPicker();
  drawLanes();
  const [subject, ...others] = view.picked.subjects.filter((each) => each.type !== "program");
  if (view.picked.isFiltered && subject && !others.length && subject !== view.target.subject) choose({ subject });
}

function showChosen() {
  const { subject, row } = view.target;
  for (const bar of byId("chart").querySelectorAll(".bar")) bar.classList.toggle("chosen", targets.get(bar).subject === subject);
  for (const line of byId("actions").children) line.classList.toggle("chosen", targets.get(line).row === row);
  byId("object").value = view.options.includes(subject) ? view.options.indexOf(subject) : "";
}

function choose(target) {
  view.target = target;
  showChosen();
  drawStory(byId("story"), view.run, target);
}

// What the page opens at: where a sweep struck; else the last thing that the user's code changed or was refused;
// else a pod that is not well; else the last fault.
function firstTarget(run) {
  const writes = run.rows.filter((row) => row.own && row.subject && WRITE_POINTS.has(row.point) && row.kind !== "Lease");
  const struck = run.marks.find((mark) => mark.type === "struck");
  const row = (struck && struckRequest(run, struck)) ?? writes.findLast((each) => each.remark !== "changed nothing");
  if (row) return { subject: row.subject, row };
  const subject = run.subjects.find(isUnwell);
  const mark = run.marks.findLast((each) => each.type === "fault");
  return subject || !mark ? { subject } : { subject: mark.subject, row: mark.row, mark };
}

// A sweep notes its fault right after the request that it strikes, or the write whose news it does.
function struckRequest(run, mark) {
  const row = run.rows.findLast((each) => each.at < mark.at && each.index !== undefined);
  return row && mark.text.includes(row.kind) ? row : undefined;
}

// The first has its place beside the verdict. Any other is what that line called.
function excerpt({ place, lines }, index) {
  const drawn = lines.map(([number, text, isCulprit]) => {
    return element("span", isCulprit ? "culprit" : "", `${String(number).padStart(4)}  ${text}`);
  });
  return element("pre", "", ...(index ? [element("b", "", place), ...drawn.slice(-4)] : drawn));
}

function drawHead(run) {
  const [verdict, ...findings] = run.failure.split("\n");
  const texts = {
    title: run.title, circumstances: run.circumstances, verdict, findings: findings.join("\n").replace(/^\s*\n/, ""),
    place: run.sources[0]?.place, faults: run.sweep?.faults.join("\n"), replay: run.sweep?.replay,
    "left-out": run.leftOut.length ? `Left out, to keep this page usable: ${run.leftOut.join("; ")}.` : "",
  };
  for (const [id, text] of Object.entries(texts)) Object.assign(byId(id), { textContent: text ?? "", hidden: !text });
  byId("sources").replaceChildren(...run.sources.map(excerpt));
  byId("failure").hidden = !run.failure;
  byId("sweep").hidden = !run.sweep;
}

function showRun() {
  const run = expand(packedRuns[byId("run").selectedIndex]);
  Object.assign(view, { run, axis: makeAxis(run, byId("to-scale").checked), width: byId("scroller").clientWidth, target: {} });
  byId("newest-first").checked = Boolean(run.failure);
  byId("only-own").parentElement.hidden = !run.rows.some((row) => row.own || row.program);
  if (byId("only-own").parentElement.hidden) byId("only-own").checked = false;
  drawHead(run);
  drawLegend(byId("legend"), run);
  applyFilter();
  choose(firstTarget(run));
}

// The address names the run, so that a reload, or a link, comes back to it.
function showAddressedRun() {
  const number = Number(location.hash.match(/^#run=(\d+)$/)?.[1]);
  byId("run").selectedIndex = packedRuns[number - 1] ? number - 1 : Math.max(packedRuns.findIndex((run) => run.failure), 0);
  showRun();
}

for (const run of packedRuns) {
  const isOfOneTest = packedRuns.every((other) => other.title === run.title);
  const words = [run.file, isOfOneTest && run.sweep ? "" : run.title, run.sweep?.name].filter(Boolean);
  byId("run").append(new Option(`${run.failure ? "\u2716" : "\u2714"} ${words.join(": ")}`));
}
byId("run").hidden = packedRuns.length < 2;
byId("run").addEventListener("change", () => {
  history.replaceState(null, "", `#run=${byId("run").selectedIndex + 1}`);
  showRun();
});
window.addEventListener("hashchange", showAddressedRun);
for (const id of ["search", "only-failed", "only-own"]) byId(id).addEventListener("input", applyFilter);
byId("newest-first").addEventListener("input", drawList);
byId("zoom").addEventListener("input", drawLanes);
byId("to-scale").addEventListener("input", () => {
  view.axis = makeAxis(view.run, byId("to-scale").checked);
  drawLanes();
});
byId("object").addEventListener("change", () => choose({ subject: view.options[byId("object").value] }));
byId("more").addEventListener("click", () => listMore(MORE_ROWS));
for (const id of ["chart", "actions"]) {
  enableKeys(byId(id));
  byId(id).addEventListener("click", (event) => {
    const target = targets.get(event.target.closest(".stop, .dash"));
    if (target) choose(target);
  });
}
showAddressedRun();
