"use strict";
// A run as the other scripts use it, and what they all need to build elements.

const byId = (id) => document.getElementById(id);

// Text only ever enters the page as text nodes, through this function.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

const shortName = (subject) => subject.name.replace(/^default\//, "");
const UNWELL_STATES = ["unscheduled", "waiting", "unready", "crashing", "terminating", "failed"];
const isUnwell = (pod) => pod.type === "pod" && pod.end === null && UNWELL_STATES.includes(pod.states.at(-1).state);
const naturally = new Intl.Collator("en", { numeric: true }).compare;

// What choosing an element opens: a subject, a row, or both.
const targets = new WeakMap();

function choosable(made, target) {
  targets.set(made, target);
  made.classList.add("stop");
  made.tabIndex = -1;
  return made;
}

// The file has numbers in place of texts and subjects, and arrays in place of objects.
function expand(packed) {
  const text = (number) => packed.texts[number] ?? "";
  const subjects = packed.subjects.map((subject) => ({
    ...subject,
    states: subject.states.map(([at, state, detail]) => ({ at, state, detail: text(detail) })),
    labels: (subject.labels ?? []).map(text),
    owners: subject.owners ?? [],
    reasons: (subject.reasons ?? []).map(text),
    writes: (subject.writes ?? []).map(([at, row, headline, lines]) => ({ at, row, headline: text(headline), lines })),
    events: (subject.events ?? []).map(([at, last, count, ...words]) => ({ at, last, count, words: words.map(text) })),
    rows: [],
  }));
  const programs = new Map(subjects.filter((subject) => subject.type === "program").map((each) => [each.name, each]));
  const rows = packed.rows.map(([at, subject, point, words, actor, kind, name, remark, index, failed, own, dryRun, body]) => ({
    at, index, failed, own, dryRun, body,
    subject: subjects[subject],
    program: programs.get(text(actor)),
    point: text(point), text: text(words), actor: text(actor), kind: text(kind), name: text(name), remark: text(remark),
  }));
  for (const row of rows) {
    row.subject?.rows.push(row);
    if (row.program !== row.subject) row.program?.rows.push(row);
  }
  const rowAt = new Map(rows.map((row) => [row.at, row]));
  const marks = packed.marks.map((mark) => {
    return { ...mark, text: text(mark.text), subject: subjects[mark.subject], row: rowAt.get(mark.row) };
  });
  return { ...packed, subjects, rows, rowAt, marks };
}
