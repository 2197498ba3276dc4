// Tells one row's explanation in sentences. Labels reach the page only as text, and never as markup.
const data = JSON.parse(document.getElementById("data").textContent);
const TARGET = data.names.length - 1;
const INFLUENCES = { c: "critical", p: "potential", u: "undecided" };

const LAYERED = "These words are about one step of the reasoning: a critical observation always changes the next thing " +
  "that is inferred from it, which need not change the decision. The changes above are those that flip the decision itself.";

const count = (number) => number.toLocaleString("en");
const caseOf = (row) => data.cases[data.rows[row]];
const labelOf = (x, code) => (code < 0 ? "not recorded" : data.values[x][code]);

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat(Infinity)) element.append(child);
  return element;
}

const value = (x, code) => make("span", { className: x === TARGET ? "value decision" : "value" }, labelOf(x, code));
const listed = (items, last) => items.map((item, at) => [at ? (at < items.length - 1 ? ", " : ` ${last} `) : "", item]);
const askFor = (kind) => `To get it, run aspx explain on this row with --kind ${kind}.`;
const percent = (p) => (p > 0.999 ? "over 99.9%" : p < 0.001 ? "under 0.1%" : `${(100 * p).toFixed(1)}%`);

const flipped = new Set(data.twins.map(([row]) => row));

function whatIsEnough({ enough, values, reasons, unshortened }, row) {
  const needed = flipped.has(row) ? " Every sufficient reason for this row needs a protected value." : "";
  if (!enough) return `Left out of this report, to bound the work. ${askFor("prime_implicants")}${needed}`;
  if (unshortened) return `All of its values. A bound on the work ended the search for a shorter reason. ${askFor("prime_implicants")}${needed}`;
  if (!enough.length) return "Nothing is needed: the decision is the same whatever the values.";
  const kept = listed(enough.map((x) => [data.names[x], " ", value(x, values[x])]), "and");
  const [number, all] = reasons ?? [0, false];
  const among = number > 1 ? ` This is one of ${all ? "" : "at least "}${count(number)} sufficient reasons.`
    : all ? " This is the only sufficient reason." : " There may be other sufficient reasons.";
  const spared = data.protected.length && !enough.some((x) => data.protected.includes(x)) ? " It needs no protected value." : "";
  return ["With ", kept, ", the decision is the same whatever the other values are.", among, spared, needed && make("b", {}, needed)];
}

function whatWouldChangeIt({ changes, values, enough }) {
  if (enough?.length === 0) return "Nothing.";
  if (!changes.length) return `No single change would. Larger ones were left out, to bound the work. ${askFor("contrastive")}`;
  const step = (x, codes) =>
    [data.names[x], " from ", value(x, values[x]), " to ", listed(codes.map((code) => value(x, code)), "or")];
  const [settings, outcome] = changes[0];
  if (settings.length > 1) {
    const steps = listed(settings.map(([x, code]) => step(x, [code])), "and");
    return ["No single change would. One of the smallest that do: changing ", steps, " gives ", value(TARGET, outcome), "."];
  }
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

function explanation(row) {
  const details = caseOf(row);
  const named = (keep) => data.names.slice(0, TARGET).filter((_, x) => keep(x)).join(", ");
  const influences = Object.entries(INFLUENCES)
    .map(([mark, kind]) => [kind, named((x) => details.marks[x] === mark)])
    .filter(([, names]) => names)
    .map(([kind, names]) => `${kind[0].toUpperCase()}${kind.slice(1)}: ${names}. `);
  const unrecorded = named((x) => details.values[x] < 0);
  const parts = {
    "The decision": [
      `For row ${data.labels[row]}, the classifier decides that ${data.names[TARGET]} is `, value(TARGET, details.values[TARGET]),
      details.p === null ? "." : `, with a probability of ${percent(details.p)}.`,
      data.recorded[row] >= 0 ? [" The data records ", value(TARGET, data.recorded[row]), "."] : "",
      unrecorded && ` It is made without ${unrecorded}, which the row does not record.`,
    ],
    "What is enough": whatIsEnough(details, row),
    "What would change it": whatWouldChangeIt(details),
    Influences: [
      influences.length ? influences : "No observation is critical or potential. ",
      data.layered ? make("span", { className: "note" }, LAYERED) : "",
    ],
  };
  const entries = Object.entries(parts).map(([title, content]) => [make("dt", {}, title), make("dd", {}, content)]);
  return make("dl", { className: "why" }, entries);
}
