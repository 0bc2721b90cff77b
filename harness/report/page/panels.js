// The list of actions, and a pod's story.

function row(className, ...cells) {
  return element("tr", className, ...cells.map((cell) => element("td", "", ...[cell].flat())));
}

// A scenario's steps, as entries to sort in among the actions.
function stepEntries(run) {
  return run.marks.filter((mark) => mark.type === "step").map((mark) => Object.assign([mark.at], { step: mark }));
}

function drawActions(table, run, entries) {
  table.replaceChildren(
    ...entries.map((entry) => {
      if (entry.step) return row("begins", "", `+${formatTime(entry.step.time)}`, "step", entry.step.text);
      const [index, point, text, failed, pod] = entry;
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
  // A pod that waits or crashes repeats itself, so each action is shown once, with its count.
  const own = run.actions.filter((action) => action[4] === pod.uid);
  const actions = [...grouped(own, ([, point, text]) => `${point} ${text}`).values()].map((alike) => {
    const [index, point, text, failed] = alike[0];
    const rest = text.replace(`Pod ${pod.name}`, "").replace(pod.name, "").replace(/^\//, "");
    const repeats = alike.length > 1 ? ` ${alike.length} times, until ${at(alike.at(-1)[0])}` : "";
    return row(failed ? "failed" : "", at(index), [element("b", "", point), " ", rest, element("i", "faint", repeats)]);
  });
  panel.replaceChildren(
    element("h2", "", pod.name),
    ...section(pod.node ? `Why it went to ${pod.node}` : "Why it has no node", ...placement(run, pod)),
    ...section("States", element("table", "", ...states)),
    ...section("Events of the last hour", ...pod.events.map((text) => element("p", "", text))),
    ...section("Actions", element("table", "", ...actions)),
  );
}
