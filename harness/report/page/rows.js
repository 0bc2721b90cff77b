// The list of actions, log lines and steps.

function tableRow(className, ...cells) {
  return element("tr", className, ...cells.map((cell) => element("td", "", ...[cell].flat())));
}

function badge(text) {
  return text ? [" ", element("span", "badge", text)] : [];
}

// A row's text without what its badge says. A traceback is cut to its ends, and a long log line is cut short.
function rowWords(row, text = row.text) {
  const lines = text.replace(" (dry run)", "").split("\n");
  let words = lines.length > 1 ? `${lines[0]} \u2026 ${lines.at(-1)}` : lines[0];
  if (row.point === "program.log" && words.length > 170) words = `${words.slice(0, 165)}\u2026`;
  return [words, ...badge(row.dryRun ? "dry run" : row.remark)];
}

function rowLook(row) {
  if (row.point === "step") return "begins";
  if (hasFailed(row)) return "failed";
  return row.own || row.program ? "own" : "";
}

function listedRow(run, row) {
  const number = row.index === undefined ? "" : `#${row.index}`;
  const made = tableRow(rowLook(row), number, timeLabel(run, row.at), row.point, rowWords(row));
  return choosable(made, { subject: row.subject, row });
}
