// Tells one row's explanation in sentences. Labels reach the page only as text, and never as markup.
// browser_data.py says how `data` is packed. Here `x` is a variable's number, and `code` a value's.
const data = JSON.parse(document.getElementById("data").textContent);
const TARGET = data.names.length - 1;
const INFLUENCES = { c: "critical", p: "potential", u: "undecided" };

const LAYERED = "These words are about one step of the reasoning: a critical observation always changes the next thing " +
  "that is inferred from it, which need not change the decision. The changes above are those that flip the decision itself.";

const count = (number) => number.toLocaleString("en");
const caseOf = (row) => data.cases[data.rows[row]];
const labelOf = (x, code) => (code < 0 ? "not recorded" : data.values[x][code]);
// A row's own number, or else its label.
const ownText = (row, x) => data.figures[x]?.[row] ?? labelOf(x, caseOf(row).values[x]);

// Make an element. Its children may be text, elements, or nested arrays of them.
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat(Infinity)) element.append(child);
  return element;
}

// Mark some text as a value. A short one is kept on one line.
const marked = (text, look = "") => make("span", { className: `value ${look} ${text.length < 26 ? "short" : ""}` }, text);
const value = (x, code) => marked(labelOf(x, code), x === TARGET ? "decision" : "");

// Show a row's value, and its own number if that says more.
function valueAndNumber(row, x) {
  const code = caseOf(row).values[x];
  return [value(x, code), ownText(row, x) === labelOf(x, code) ? "" : ` (here ${ownText(row, x)})`];
}

// Show the new values that a change may give, to follow "to".
function newValues(x, codes) {
  const phrases = codes.map((code) => data.phrases[x]?.[code]);
  if (phrases.every(Boolean)) return ["a value ", listed(phrases.map((phrase) => marked(phrase)), "or")];
  return listed(codes.map((code) => value(x, code)), "or");
}

// Put commas between the items, and a word such as "and" before the last.
function listed(items, conjunction) {
  return items.map((item, at) => {
    if (at === 0) return [item];
    return [at < items.length - 1 ? ", " : ` ${conjunction} `, item];
  });
}

function percent(p) {
  if (p > 0.999) return "over 99.9%";
  if (p < 0.001) return "under 0.1%";
  return `${(100 * p).toFixed(1)}%`;
}

const askFor = (kind) => `To get it, run aspx explain on this row with --kind ${kind}.`;
const flipped = new Set(data.twins.map(([row]) => row));

// Say how many sufficient reasons a row has, as far as they were counted.
function howManyReasons(reasons) {
  const [number, complete] = reasons ?? [0, false];
  if (number > 1) return ` This is one of ${complete ? "" : "at least "}${count(number)} sufficient reasons.`;
  return complete ? " This is the only sufficient reason." : " There may be other sufficient reasons.";
}

// Tell a row's sufficient reason, or why it has none.
function whatIsEnough({ enough, reasons, unshortened }, row) {
  const anyProtected = listed(data.protected.map((x) => data.names[x]), "or").flat().join("");
  const needed = flipped.has(row) ? ` Every sufficient reason for this row needs its ${anyProtected}.` : "";
  if (!enough) return `Left out of this report, to bound the work. ${askFor("prime_implicants")}${needed}`;
  if (unshortened) return `All of its values. A bound on the work ended the search for a shorter reason. ${askFor("prime_implicants")}${needed}`;
  if (!enough.length) return "No other values would change the decision.";
  const kept = listed(enough.map((x) => [data.names[x], " ", valueAndNumber(row, x)]), "and");
  const among = howManyReasons(reasons);
  const hasProtected = enough.some((x) => data.protected.includes(x));
  const spared = data.protected.length && !hasProtected ? ` It does not need ${anyProtected}.` : "";
  return ["With ", kept, ", the decision is the same whatever the other values are.", among, spared, needed && make("b", {}, needed)];
}

// Tell the single changes that flip a row, or else a smallest change of several values.
function whatWouldChangeIt({ changes, enough }, row) {
  if (enough?.length === 0) return "Nothing.";
  if (!changes.length) return `No single change would. Larger ones were left out, to bound the work. ${askFor("contrastive")}`;
  const step = (x, codes) => [data.names[x], " from ", marked(ownText(row, x)), " to ", newValues(x, codes)];
  const [settings, outcome] = changes[0];
  if (settings.length > 1) {
    const steps = listed(settings.map(([x, code]) => step(x, [code])), "and");
    return ["No single change would. One of the smallest that do: changing ", steps, " gives ", value(TARGET, outcome), "."];
  }
  // The values of one observation that give the same decision share a line.
  const alike = new Map();
  for (const [[[x, code]], decision] of changes) {
    const key = `${x} ${decision}`;
    if (!alike.has(key)) alike.set(key, { x, decision, codes: [] });
    alike.get(key).codes.push(code);
  }
  const items = [...alike.values()].map(({ x, decision, codes }) =>
    make("li", {}, "Changing ", step(x, codes), " gives ", value(TARGET, decision), "."));
  return make("ul", {}, items);
}

// Name the observations that pass a test.
function namesWhere(test) {
  return data.names.slice(0, TARGET).filter((_, x) => test(x)).join(", ");
}

// Tell a row's decision, what the data records, and what the decision is made without.
function theDecision({ values, p }, row) {
  const unrecorded = namesWhere((x) => values[x] < 0);
  return [
    `For row ${data.labels[row]}, the classifier decides that ${data.names[TARGET]} is `,
    value(TARGET, values[TARGET]),
    p === null ? "." : `, with a probability of ${percent(p)}.`,
    data.recorded[row] >= 0 ? [" The data records ", value(TARGET, data.recorded[row]), "."] : "",
    unrecorded && ` It is made without ${unrecorded}, which the row does not record.`,
  ];
}

// Name a row's critical, potential and undecided observations.
function theInfluences({ marks }) {
  const sentences = [];
  for (const [mark, kind] of Object.entries(INFLUENCES)) {
    const names = namesWhere((x) => marks[x] === mark);
    if (names) sentences.push(`${kind[0].toUpperCase()}${kind.slice(1)}: ${names}. `);
  }
  return [
    sentences.length ? sentences : "No observation is critical or potential. ",
    data.layered ? make("span", { className: "note" }, LAYERED) : "",
  ];
}

// Make the element that explains a row.
function explanation(row) {
  const details = caseOf(row);
  const parts = {
    "The decision": theDecision(details, row),
    "What is enough": whatIsEnough(details, row),
    "What would change it": whatWouldChangeIt(details, row),
    Influences: theInfluences(details),
  };
  const entries = Object.entries(parts).map(([title, content]) => [make("dt", {}, title), make("dd", {}, content)]);
  return make("dl", { className: "why" }, entries);
}
