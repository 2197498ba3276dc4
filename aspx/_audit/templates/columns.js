// Makes the tables' columns, and filters by them. It follows explain.js, and uses its `data` and helpers.
// A table's item is an array that begins with the position of its row.
//
// A column has a `name`, a `key` that stands for it in a link, and the `text` of an item's cell. It may also have:
// - `choice`: what its filter knows an item by, if that is not the text. For a number, that is its range.
// - `order`: the order of its filter's choices.
// - `marks`: a cell's marks, each a CSS class and the phrase that a screen reader says for it.
const labelColumn = { name: data.id, key: "find", text: ([row]) => data.labels[row] };
const choiceOf = (column, item) => (column.choice ?? column.text)(item);

function variableColumn(x) {
  return {
    name: x === TARGET ? "decision" : data.names[x],
    key: x === TARGET ? "decision" : `is.${data.names[x]}`,
    order: data.values[x],
    text: ([row]) => ownText(row, x),
    choice: ([row]) => labelOf(x, caseOf(row).values[x]),
    marks([row]) {
      const { changes, decisive, marks, values } = caseOf(row);
      const flips = changes.some(([settings]) => settings.length === 1 && settings[0][0] === x);
      const found = [];
      if (values[x] < 0) found.push(["absent", ""]);
      if (flips && decisive.includes(x)) found.push(["every", "any change flips the decision"]);
      else if (flips) found.push(["some", "some changes flip the decision"]);
      if (INFLUENCES[marks[x]]) found.push([marks[x], INFLUENCES[marks[x]]]);
      return found;
    },
  };
}

// Say whether the classifier's decision for a row is the one that the data records.
function agreement(row) {
  if (data.recorded[row] < 0) return "unknown";
  return data.recorded[row] === caseOf(row).values[TARGET] ? "yes" : "no";
}

// Make the columns on the data's own decisions, if it records any.
function recordedColumns() {
  if (!data.recorded.length) return [];
  return [
    { name: "recorded", key: "recorded", order: data.values[TARGET], text: ([row]) => labelOf(TARGET, data.recorded[row]) },
    { name: "agree", key: "agree", text: ([row]) => agreement(row) },
  ];
}

// Make the columns on a line of twins: its row, the settings that change, the new decision, and any way.
function twinColumns() {
  const joined = (phrase) => ([row, settings, , way]) => settings.map(([x, codes]) => phrase({ row, x, codes, way })).join(" & ");
  const newValues = ({ x, codes }) => codes.map((code) => labelOf(x, code)).join(" or ");
  const wayOrValues = (setting) => (setting.way && data.phrases[setting.x] ? setting.way : newValues(setting));
  return [
    { name: "changed", key: "changed", text: joined(({ x }) => data.names[x]) },
    {
      name: "from",
      key: "from",
      text: joined(({ row, x }) => ownText(row, x)),
      choice: joined(({ row, x }) => labelOf(x, caseOf(row).values[x])),
    },
    { name: "to", key: "to", text: joined(newValues), choice: joined(wayOrValues) },
    { name: "new decision", key: "new", text: (twin) => labelOf(TARGET, twin[2]) },
  ].map((column) => ({ ...column, marks: () => [["changed", ""]] }));
}

// Make a column's filter: a search box for the rows' labels, and otherwise a list of the choices that occur.
function filterControl(column, items) {
  const common = { ariaLabel: `Filter by ${column.name}`, autocomplete: "off" };
  if (column === labelColumn) return make("input", { ...common, type: "search", placeholder: "find" });
  const present = new Set(items.map((item) => choiceOf(column, item)));
  const texts = new Set([...(column.order ?? []).filter((text) => present.has(text)), ...present]);
  return make("select", common, new Option("all", ""), [...texts].map((text) => new Option(text, text)));
}

// Make the test of whether a search finds a label.
// A whole label finds just itself, also as "row 17". Anything else finds the labels that hold it.
function searchFor(query) {
  const wanted = query.trim().toLowerCase();
  const isLabel = (text) => [...data.labels, ...data.excluded].some((label) => label.toLowerCase() === text);
  const whole = [wanted, wanted.replace(/^row\s*/, "")].find(isLabel);
  if (whole === undefined) return (label) => label.toLowerCase().includes(wanted);
  return (label) => label.toLowerCase() === whole;
}

// Keep the items that pass each column's filter. The first column has the labels.
function filtered(items, columns, filters) {
  let kept = items;
  filters.forEach((wanted, at) => {
    if (!wanted) return;
    const passes = at === 0 ? searchFor(wanted) : (choice) => choice === wanted;
    kept = kept.filter((item) => passes(choiceOf(columns[at], item)));
  });
  return kept;
}

// Say why a table has no line for the labels that pass a test. The user asked for them as `asked`.
// Only the table of flipped rows can lack a row that was audited.
function whyAbsent(passes, asked) {
  const rows = [...data.labels.keys()].filter((row) => passes(data.labels[row]));
  if (!rows.length) {
    const excluded = data.excluded.find(passes);
    if (excluded === undefined) return `No row of this audit is named “${asked}”.`;
    return `Row ${excluded} was left out of the audit, since it has an excluded combination.`;
  }
  const unsettled = rows.some((row) => data.unsettled.includes(row));
  if (rows.length > 1) {
    return `None of the ${count(rows.length)} rows that match “${asked}” is ${unsettled ? "known to be " : ""}flipped.`;
  }
  const label = data.labels[rows[0]];
  if (unsettled) return `Row ${label} is not flipped by one protected value alone. Whether several together flip it is unsettled.`;
  const names = listed(data.protected.map((x) => data.names[x]), "or").flat().join("");
  return `Row ${label} is not flipped: no change to ${names} alters its decision. It is under “Every row”.`;
}

function cell(column, item) {
  const text = column.text(item);
  const marks = column.marks?.(item) ?? [];
  const meaning = marks.map(([, phrase]) => phrase).filter(Boolean).join("; ");
  const spoken = meaning ? { title: meaning, ariaLabel: `${text}: ${meaning}` } : {};
  const element = make("td", { className: marks.map(([look]) => look).join(" "), ...spoken }, text);
  element.dataset.column = column.name;
  return element;
}
