// The list of actions, and a pod's story.

function row(className, ...cells) {
  return element("tr", className, ...cells.map((cell) => element("td", "", ...[cell].flat())));
}

function drawActions(table, run, actions) {
  table.replaceChildren(
    ...actions.map(([index, point, text, failed, pod]) => {
      const made = row(failed ? "failed" : "", `#${index}`, `+${formatTime(timeOf(run, index))}`, point, text);
      if (pod) made.dataset.pod = pod;
      return made;
    }),
  );
}

function section(heading, ...content) {
  return content.length ? [element("h3", "", heading), ...content] : [];
}

function placement(run, pod) {
  const { reasons = [], scores = [] } = run.placements[pod.uid] ?? {};
  if (!reasons.length) return [element("p", "", pod.node ? "It came with its node; no scheduler chose it." : "No scheduler has tried it.")];
  const rows = scores.map(([plugin, score]) => row("", String(score), plugin));
  return [...reasons.map((reason) => element("p", "", reason)), element("table", "", ...rows)];
}

function drawStory(panel, run, pod) {
  if (!pod) {
    panel.replaceChildren(element("p", "faint", "Click a pod, or an action about one, for its story."));
    return;
  }
  const at = (index) => `+${formatTime(timeOf(run, index))}`;
  const states = pod.changes.map(([index, state, detail]) => row("", at(index), [swatch(state), state, detail && `: ${detail}`]));
  if (pod.end !== null) states.push(row("", at(pod.end), "removed"));
  const actions = run.actions
    .filter((action) => action[4] === pod.uid)
    .map(([index, point, text, failed]) => {
      const rest = text.replace(`Pod ${pod.name}`, "").replace(pod.name, "").replace(/^\//, "");
      return row(failed ? "failed" : "", at(index), [element("b", "", point), " ", rest]);
    });
  panel.replaceChildren(
    element("h2", "", pod.name),
    ...section(pod.node ? `Why it went to ${pod.node}` : "Why it has no node", ...placement(run, pod)),
    ...section("States", element("table", "", ...states)),
    ...section("Events of the last hour", ...pod.events.map((text) => element("p", "", text))),
    ...section("Actions", element("table", "", ...actions)),
  );
}
