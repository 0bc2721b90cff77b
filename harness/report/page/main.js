// The controls, and what they redraw.

const ROWS_AT_A_TIME = 300;
const byId = (id) => document.getElementById(id);
const runs = JSON.parse(byId("data").textContent);
const view = { run: null, pod: null, rows: ROWS_AT_A_TIME };

function matcher() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  return (text) => words.every((word) => text.toLowerCase().includes(word));
}

function redraw() {
  const [run, matches, onlyFailed] = [view.run, matcher(), byId("only-failed").checked];
  const actions = run.actions.filter(([, point, text, failed]) => (failed || !onlyFailed) && matches(`${point} ${text}`));
  const isFiltered = onlyFailed || byId("search").value.trim() !== "";
  const concerned = new Set(actions.map((action) => action[4]));
  const isNamed = (pod) => !onlyFailed && matches(`${pod.name} ${pod.node} ${pod.changes.map((change) => change[1])}`);
  const pods = run.pods.filter((pod) => concerned.has(pod.uid) || isNamed(pod));
  byId("chart").style.width = `${100 * 2 ** Number(byId("zoom").value)}%`;
  drawChart(byId("chart"), run, makeAxis(run, byId("to-scale").checked), pods, isFiltered);
  const order = byId("newest-first").checked ? -1 : 1;
  const inOrder = (a, b) => order * (a[0] - b[0]);
  const listed = actions.sort(inOrder).slice(0, view.rows);
  const isListed = (step) => listed.length === actions.length || inOrder(step, listed.at(-1)) < 0;
  drawActions(byId("actions"), run, [...listed, ...(isFiltered ? [] : stepEntries(run).filter(isListed))].sort(inOrder));
  const shown = actions.length > view.rows ? `the ${order > 0 ? "first" : "last"} ${view.rows} of ` : "";
  byId("action-count").textContent = `${shown}${actions.length}${isFiltered ? ` matching, out of ${run.actions.length}` : ""}`;
  byId("more").hidden = !shown;
  choose(view.pod);
}

function choose(uid) {
  view.pod = uid;
  for (const bar of document.querySelectorAll(".pod")) bar.classList.toggle("chosen", bar.dataset.pod === uid);
  drawStory(byId("story"), view.run, view.run.pods.find((pod) => pod.uid === uid));
}

function showRun(run) {
  Object.assign(view, { run, pod: null, rows: ROWS_AT_A_TIME });
  const [verdict, ...findings] = run.failure.split("\n");
  const texts = { title: run.title, circumstances: run.circumstances, verdict, findings: findings.join("\n") };
  byId("failure").hidden = !run.failure;
  byId("newest-first").checked = Boolean(run.failure);
  drawLegend(byId("legend"), run);
  texts["left-out"] = run.leftOut.length ? `Left out, to keep this page usable: ${run.leftOut.join("; ")}.` : "";
  for (const [id, text] of Object.entries(texts)) Object.assign(byId(id), { textContent: text, hidden: !text });
  redraw();
}

runs.forEach((run, index) => byId("run").append(new Option(`${run.failure ? "\u2716" : "\u2714"} ${run.title}`, index)));
byId("run").hidden = runs.length < 2;
byId("run").selectedIndex = Math.max(runs.findIndex((run) => run.failure), 0);
byId("run").addEventListener("change", () => showRun(runs[byId("run").value]));
for (const id of ["search", "only-failed", "newest-first", "to-scale", "zoom"]) byId(id).addEventListener("input", redraw);
byId("more").addEventListener("click", () => {
  view.rows *= 4;
  redraw();
});
document.addEventListener("click", (event) => {
  const target = event.target.closest("[data-pod]");
  if (target) choose(target.dataset.pod);
});
showRun(runs[byId("run").value]);
