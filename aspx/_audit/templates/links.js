// Keeps a table's state in the address, so that a link or Back restores it. It follows columns.js.
//
// A `table` has an `id`, its `items` and its `columns`. Its `state` has the `filters`, the `page`, and the item that is
// `open`. A state that was read from a link also has the `linked` item, and a `notice` of anything that did not fit.
//
// A link may be opened in a later report, whose rows and columns have moved. So it names them and never counts them.
// A label may itself be a count, or be given to someone else, so the link also has a check of the row's values.
const PAGE = 20;

const blankState = (table) => ({ filters: table.columns.map(() => ""), page: 1, open: null, linked: null, notice: "" });
const currentAddress = () => new URLSearchParams(location.hash.includes("=") ? location.hash.slice(1) : "");

// Hash a row's own values, by FNV-1a. Where it has numbers, the ranges that a model gives them play no part.
function checkOf(row) {
  const values = data.names.slice(0, TARGET).map((name, x) => `${name}=${ownText(row, x)}`);
  let hash = 0x811c9dc5;
  for (const character of values.sort().join("\n")) hash = Math.imul(hash ^ character.codePointAt(0), 0x01000193);
  return (hash >>> 0).toString(36);
}

// Tell one of a flipped row's lines from its others. Any other table has one line for a row.
function changeOf(table, item) {
  const columns = table.columns.filter(({ key }) => ["changed", "to", "new"].includes(key));
  return columns.map((column) => choiceOf(column, item)).join(" ");
}

// Write a table's state at the end of an address, in place of any that it had.
function withState(address, table, { filters, page, open }) {
  const entries = table.columns.map(({ key }, at) => [key, filters[at]]);
  if (open) entries.push(["row", labelColumn.text(open)], ["check", checkOf(open[0])], ["twin", changeOf(table, open)]);
  else if (page > 1) entries.push(["page", page]);
  const others = [...address].filter(([key]) => !key.startsWith(`${table.id}.`));
  const own = entries.filter(([, text]) => text !== "").map(([key, text]) => [`${table.id}.${key}`, text]);
  return new URLSearchParams([...others, ...own]);
}

// Make a link to this state of this table alone.
const linkTo = (table, state) => `${location.href.split("#")[0]}#${withState([], table, state)}`;

// Say whether the address ends with this table's state, as it does if that was the last to change.
const isLastChanged = (table) => [...currentAddress().keys()].at(-1)?.startsWith(`${table.id}.`);

// Read a table's state from the address.
function readState(table) {
  const address = currentAddress();
  const read = (key) => address.get(`${table.id}.${key}`) ?? "";
  const state = { ...blankState(table), filters: table.columns.map(({ key }) => read(key)), page: parseInt(read("page")) || 1 };
  const notices = lostFilters(table, address);
  if (read("row")) {
    const { linked, open, notice } = findLinked(table, read("row"), read("check"), read("twin"));
    Object.assign(state, { linked, open });
    notices.push(notice);
  }
  if (state.linked) {
    let kept = filtered(table.items, table.columns, state.filters);
    if (!kept.includes(state.linked)) {
      notices.push("The link's filters would hide this row, so they are off.");
      state.filters = blankState(table).filters;
      kept = table.items;
    }
    state.page = Math.floor(kept.indexOf(state.linked) / PAGE) + 1;
  }
  return { ...state, notice: notices.filter(Boolean).join(" ") };
}

// Word a notice for each of a link's filters on a column that the table lacks.
function lostFilters(table, address) {
  const prefix = `${table.id}.is.`;
  const names = [...address.keys()].filter((key) => key.startsWith(prefix)).map((key) => key.slice(prefix.length));
  const lost = names.filter((name) => !data.names.slice(0, TARGET).includes(name));
  return lost.map((name) => `The link filters by “${name}”, which this report does not have.`);
}

// Find the item that a link names. It is opened unless it may well be someone else's.
function findLinked(table, label, check, change) {
  const named = table.items.filter((item) => labelColumn.text(item) === label);
  if (!named.length) return { linked: null, open: null, notice: whyAbsent((other) => other === label, label) };
  const same = named.filter(([row]) => !check || checkOf(row) === check);
  const candidates = same.length ? same : named;
  const linked = candidates.find((item) => changeOf(table, item) === change) ?? candidates[0];
  const isUnique = data.labels.indexOf(label) === data.labels.lastIndexOf(label);
  if (same.length && (check || isUnique)) return { linked, open: linked, notice: "" };
  if (same.length) return { linked, open: null, notice: `Several rows are named “${label}”. This is the first.` };
  if (isUnique && !data.numbered) return { linked, open: linked, notice: `The values of row ${label} have changed since the link was made.` };
  return { linked, open: null, notice: `Row ${label} has other values than the row that the link was made for, so it may be someone else.` };
}

// Copy a link, and say so beside the control that was pressed. Where the browser refuses, offer it to be copied by hand.
async function copyLink(control, link) {
  let answer = "Link copied.";
  try {
    await navigator.clipboard.writeText(link);
  } catch {
    answer = make("input", { value: link, readOnly: true, ariaLabel: "Link to copy" });
  }
  document.querySelector(".copied")?.remove();
  control.after(make("span", { className: "copied note screen", role: "status" }, answer));
  answer.select?.();
}
