// The side panel: the chosen row in full, and the story of the chosen object or program.

const OPEN_DIFF_LINES = 24;
const MOST_STORY_ROWS = 400;
const WRITE_POINTS = new Set(["create", "update", "patch", "delete", "evict", "bind"].map((verb) => `api.${verb}`));

function section(heading, ...content) {
  return content.length ? [element("h3", "", heading), ...content] : [];
}

const table = (rows, className = "") => (rows.length ? [element("table", className, ...rows)] : []);
const paragraph = (text) => element("p", "", text);

// A long one is folded, unless it is the one that was chosen.
function diffBlock(run, lines, isOpen) {
  if (!lines?.length) return [];
  const texts = lines.map((number) => run.texts[number]);
  const drawn = texts.map((text) => element("span", { "+": "added", "-": "removed" }[text[0]], `${text[0]} ${text.slice(1)}`));
  const block = element("pre", "diff", ...drawn);
  if (lines.length <= OPEN_DIFF_LINES) return [block];
  return [Object.assign(element("details", "", element("summary", "", `${lines.length} lines`), block), { open: isOpen })];
}

function entry(run, at, className, words, ...rest) {
  const heading = element("p", "", element("time", "", timeLabel(run, at)), ...words);
  return { at, made: element("div", `entry ${className}`, heading, ...rest) };
}

function repeats(run, count, first, last) {
  const until = timeOf(run, last) > timeOf(run, first) ? `, until ${timeLabel(run, last)}` : "";
  return count > 1 ? [element("i", "faint", ` ${count} times${until}`)] : [];
}

function withoutSubject(row, subject) {
  const rest = row.text.replace(`${subject.kind} ${subject.name}`, "").replace(subject.name, "");
  return rest.replace(/^[/:]? ?/, "");
}

// Rows that repeat each other are shown once, with their count.
const alike = (rows) => [...grouped(rows, (row) => `${row.point} ${row.text} ${row.remark}`).values()].slice(-MOST_STORY_ROWS);

// Each write with its diff, the writes that came to nothing, and the Events, in their order.
function changes(run, subject, chosen) {
  const written = new Set(subject.writes.map((write) => write.row));
  const idle = subject.rows.filter((row) => {
    return WRITE_POINTS.has(row.point) && !written.has(row.at) && (row.failed || row.dryRun || row.remark);
  });
  const entries = [
    ...subject.writes.map(({ at, row, headline, lines }) => {
      const isChosen = row === chosen?.at;
      const words = [element("b", "", headline), ...badge(run.rowAt.get(row)?.remark)];
      return entry(run, at, isChosen ? "write chosen" : "write", words, ...diffBlock(run, lines, isChosen));
    }),
    ...alike(idle).map((rows) => {
      const [first] = rows;
      const words = [`${first.point} `, ...rowWords(first, withoutSubject(first, subject))];
      return entry(run, first.at, first.failed ? "refused" : "", [...words, ...repeats(run, rows.length, first.at, rows.at(-1).at)]);
    }),
    ...subject.events.map(({ at, last, count, words: [source, type, reason, message] }) => {
      const words = [element("span", "badge", `${type} event`), ` ${reason}: ${message} `, element("span", "faint", `from ${source}`)];
      return entry(run, at, type === "Warning" ? "event warning" : "event", [...words, ...repeats(run, count, at, last)]);
    }),
  ];
  return entries.sort((a, b) => a.at - b.at).map(({ made }) => made);
}

function states(run, subject) {
  const rows = subject.states.slice(-MOST_STORY_ROWS).map(({ at, state, detail }) => {
    return tableRow("", timeLabel(run, at), [swatch(state), state, detail && `: ${detail}`]);
  });
  if (subject.end !== null) rows.push(tableRow("", timeLabel(run, subject.end), "removed"));
  return subject.type === "object" && subject.states.length === 1 ? [] : table(rows);
}

function actions(run, subject) {
  const isProgram = subject.type === "program";
  const groups = isProgram ? subject.rows.slice(-MOST_STORY_ROWS).map((row) => [row]) : alike(subject.rows);
  return table(groups.map((rows) => {
    const [first] = rows;
    const text = first.subject === subject ? withoutSubject(first, subject) : first.text;
    const words = [element("b", "", first.point), " ", ...rowWords(first, text), ...repeats(run, rows.length, first.at, rows.at(-1).at)];
    return tableRow(hasFailed(first) ? "failed" : "", timeLabel(run, first.at), words);
  }));
}

function placement(pod) {
  if (pod.type !== "pod") return [];
  const scores = table(pod.scores.map((cells) => tableRow("", ...cells)), "scores");
  return section(pod.node ? `Why it went to ${pod.node}` : "Why it has no node", ...pod.reasons.map(paragraph), ...scores);
}

// The row or the mark in full. A write that has a diff needs none: that is shown in its place.
function detail(run, { subject, row, mark }) {
  if (mark && mark.type !== "struck" && mark.text !== `${row?.point} ${row?.text}`) {
    return [element("div", "detail", entry(run, mark.at, "", [mark.text]).made)];
  }
  if (!row || (!row.failed && subject?.writes.some((write) => write.row === row.at))) return [];
  const sent = row.body ? [element("p", "faint", "It sent:"), ...diffBlock(run, row.body, false)] : [];
  const words = [element("b", "", row.point), ...badge(row.remark)];
  return [element("div", "detail", entry(run, row.at, "", words, element("pre", "", row.text), ...sent).made)];
}

function drawStory(panel, run, target) {
  const { subject, row } = target;
  const parts = detail(run, target);
  const isDetailed = parts.length > 0;
  if (subject) {
    parts.push(
      element("h2", "", element("span", "faint", `${subject.kind} `), subject.name),
      ...placement(subject),
      ...section("States", ...states(run, subject)),
      ...section("Writes and Events", ...changes(run, subject, row)),
      ...section(subject.type === "program" ? "Requests and log" : "Actions", ...actions(run, subject)),
    );
  }
  if (!parts.length) parts.push(element("p", "faint", "Pick an object above, or click a bar, a mark or a row."));
  panel.replaceChildren(...parts);
  const chosen = isDetailed ? null : panel.querySelector(".chosen");
  panel.scrollTop = chosen ? chosen.offsetTop - panel.clientHeight / 3 : 0;
}
