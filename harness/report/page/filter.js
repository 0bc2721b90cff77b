// The filter. A word that is a name, a kind, a state or the like in this run picks exactly that, so `node-1` is not
// `node-10`. Any other word, or one in quotes, is searched for as text. All words must hold.

const bareName = (subject) => subject.name.slice(subject.name.indexOf("/") + 1);
const isWorkload = (subject) => subject.type === "object" || subject.type === "pod";

const SUBJECT_FIELDS = {
  name: (subject) => [subject.name, bareName(subject)],
  workload: (subject) => (isWorkload(subject) ? [bareName(subject), ...subject.owners] : []),
  namespace: (subject) => (subject.name.includes("/") ? [subject.name.split("/")[0]] : []),
  node: (subject) => (subject.node ? [subject.node] : []),
  kind: (subject) => [subject.kind],
  label: (subject) => subject.labels,
  state: (subject) => [...subject.states.map(({ state }) => state), ...(subject.end === null ? [] : ["removed"])],
};
const ROW_FIELDS = {
  actor: (row) => (row.program && row.own ? [row.actor, "client"] : [row.actor]),
  point: (row) => [row.point],
  kind: (row) => [row.kind],
  name: (row) => [row.name],
};

// For each field and each of its values in lower case, the subjects or the rows that have it.
function indexBy(fields, items) {
  const index = new Map();
  for (const [field, valuesOf] of Object.entries(fields)) {
    const holders = new Map();
    for (const item of items) {
      for (const value of valuesOf(item)) {
        const key = value.toLowerCase();
        if (!holders.has(key)) holders.set(key, []);
        holders.get(key).push(item);
      }
    }
    holders.delete("");
    index.set(field, holders);
  }
  return index;
}

function lookUp(index, field, wanted) {
  const literal = (text) => text.replace(/[^\w*]/g, "\\$&").replaceAll("*", ".*");
  const glob = wanted.includes("*") && new RegExp(`^${literal(wanted)}$`);
  const fields = field ? [index.get(field) ?? new Map()] : [...index.values()];
  return fields.flatMap((holders) => {
    return glob ? [...holders].flatMap(([value, items]) => (glob.test(value) ? items : [])) : (holders.get(wanted) ?? []);
  });
}

// The subjects and the rows that one word picks by themselves.
function pickWord(run, word) {
  const [, prefix, rest] = word.match(/^(\w+):(.+)$/) ?? [];
  const field = Object.hasOwn(SUBJECT_FIELDS, prefix) || Object.hasOwn(ROW_FIELDS, prefix) ? prefix : null;
  const values = (field ? rest : word).split(",");
  const [subjects, rows] = run.indexes.map((index) => new Set(values.flatMap((value) => lookUp(index, field, value))));
  if (field || subjects.size || rows.size) return { subjects, rows };
  const text = word.replaceAll('"', "");
  return {
    subjects: new Set(run.subjects.filter((subject) => subject.name.toLowerCase().includes(text))),
    rows: new Set(run.rows.filter((row) => (row.searched ??= `${row.text} ${row.remark}`.toLowerCase()).includes(text))),
  };
}

const hasFailed = (row) => row.failed || ["fault", "sweep.fault", "program.crash"].includes(row.point);

// A row is picked with its subject, so a pod keeps all its actions; and a subject is picked with any row of its own.
function pick(run, query, { onlyFailed, onlyOwn }) {
  const words = query.toLowerCase().match(/"[^"]*"?|\S+/g) ?? [];
  if (!words.length && !onlyFailed && !onlyOwn) return { rows: run.rows, subjects: run.subjects, isFiltered: false };
  run.indexes ??= [indexBy(SUBJECT_FIELDS, run.subjects), indexBy(ROW_FIELDS, run.rows)];
  const picks = words.map((word) => pickWord(run, word));
  const rows = run.rows.filter((row) => {
    if ((onlyFailed && !hasFailed(row)) || (onlyOwn && !row.own && !row.program)) return false;
    return picks.every((picked) => picked.rows.has(row) || picked.subjects.has(row.subject));
  });
  const concerned = new Set(rows.flatMap((row) => [row.subject, row.program]));
  const isNamed = (subject) => !onlyFailed && !onlyOwn && picks.every((picked) => picked.subjects.has(subject));
  return { rows, subjects: run.subjects.filter((subject) => concerned.has(subject) || isNamed(subject)), isFiltered: true };
}
