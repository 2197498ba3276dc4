// Filters and pages through the tables. Their state is kept in the address, so that a link or Back restores it.
// It follows explain.js, and uses its `data` and helpers.
const PAGE = 20;
const MOST_PRINTED = 500;

// A column has a `name`, the `text` of an item's cell, and perhaps the `order` of its values and a cell's `marks`.
// A mark is a CSS class, and the phrase that a screen reader says for it.
const labelColumn = { name: data.id, text: ([row]) => data.labels[row] };

function variableColumn(x) {
  return {
    name: x === TARGET ? "decision" : data.names[x],
    order: data.values[x],
    text: ([row]) => labelOf(x, caseOf(row).values[x]),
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
    { name: "recorded", order: data.values[TARGET], text: ([row]) => labelOf(TARGET, data.recorded[row]) },
    { name: "agree", text: ([row]) => agreement(row) },
  ];
}

// Make the columns on a twin, which is its row, the settings that change, and the new decision.
function twinColumns() {
  const joined = (phrase) => ([row, settings]) => settings.map(([x, code]) => phrase(x, code, row)).join(" & ");
  return [
    { name: "changed", text: joined((x) => data.names[x]) },
    { name: "from", text: joined((x, _, row) => labelOf(x, caseOf(row).values[x])) },
    { name: "to", text: joined(labelOf) },
    { name: "new decision", text: (twin) => labelOf(TARGET, twin[2]) },
  ].map((column) => ({ ...column, marks: () => [["changed", ""]] }));
}

// Make a column's filter: a search box for the rows' labels, and otherwise a list of the values that occur.
function filterControl(column, items) {
  const common = { ariaLabel: `Filter by ${column.name}`, autocomplete: "off" };
  if (column === labelColumn) return make("input", { ...common, type: "search", placeholder: "find" });
  const present = new Set(items.map(column.text));
  const texts = new Set([...(column.order ?? []).filter((text) => present.has(text)), ...present]);
  return make("select", common, new Option("all", ""), [...texts].map((text) => new Option(text, text)));
}

// A whole label finds just that row, also as "row 17". Anything else finds the labels that hold it.
function withLabel(items, query) {
  const label = (item) => labelColumn.text(item).toLowerCase();
  const wanted = query.trim().toLowerCase();
  const isLabel = (text) => data.labels.some((other) => other.toLowerCase() === text);
  const whole = [wanted, wanted.replace(/^row\s*/, "")].find(isLabel);
  if (whole === undefined) return items.filter((item) => label(item).includes(wanted));
  return items.filter((item) => label(item) === whole);
}

// Keep the items that pass each column's filter. The first column has the labels.
function filtered(items, columns, filters) {
  let kept = items;
  filters.forEach((wanted, at) => {
    if (!wanted) return;
    if (at === 0) kept = withLabel(kept, wanted);
    else kept = kept.filter((item) => columns[at].text(item) === wanted);
  });
  return kept;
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

// A leading apostrophe keeps a spreadsheet from running a cell as a formula.
function csvCell(text) {
  const startsAsFormula = /^(\s*[=+\-@]|[\t\r])/.test(text);
  const isSignOrNumber = /^[+-]$|^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(text);
  const formula = startsAsFormula && !isSignOrNumber;
  return `"${formula ? "'" : ""}${text.replaceAll('"', '""')}"`;
}

// Have the browser save these lines of cells as a CSV file.
function download(name, lines) {
  const text = lines.map((cells) => `${cells.map(csvCell).join(",")}\r\n`).join("");
  const href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// Fill a table with these items, and make its controls work.
// Each item begins with the position of its row. `unit` is what an item is called.
function browse(root, items, columns, unit) {
  const body = root.querySelector("tbody");
  const status = root.querySelector("output");
  const [clear, save, previous, page, next] = root.querySelectorAll("[name]");
  const controls = columns.map((column) => filterControl(column, items));
  const places = new Map(items.map((item, at) => [item, at]));
  // The address has a key for each filter, then one for the page, and one for the open item.
  const keys = [...columns.map(({ name }, at) => `${root.id}.${at}.${name}`), `${root.id}.page`, `${root.id}.open`];
  const blank = { filters: columns.map(() => ""), page: 1, open: null };
  let state = blank;
  let kept = items;
  root.querySelector("thead").append(
    make("tr", {}, columns.map((column) => make("th", { scope: "col" }, column.name))),
    make("tr", { className: "screen" }, controls.map((control, at) => {
      const holder = make("td", {}, control);
      holder.dataset.column = columns[at].name;
      return holder;
    })),
  );

  const buttonOf = (at) => body.querySelector(`button[value="${at}"]`);

  // Make an item's line, and beneath it the explanation if it is open.
  function line(item) {
    const at = places.get(item);
    const open = state.open === at;
    const button = make("button", { type: "button", value: at, ariaExpanded: `${open}` }, labelColumn.text(item));
    const cells = [make("th", { scope: "row" }, button), columns.slice(1).map((column) => cell(column, item))];
    const onclick = () => {
      change({ open: open ? null : at }, "replaceState");
      buttonOf(at).focus();
    };
    const why = open ? make("tr", { className: "open" }, make("td", { colSpan: columns.length }, explanation(item[0]))) : [];
    return [make("tr", { onclick }, cells), why];
  }

  // Bring the table and its controls into line with the state.
  function draw(printing = false) {
    const focused = body.contains(document.activeElement) ? document.activeElement.value : null;
    kept = filtered(items, columns, state.filters);
    const pages = Math.max(Math.ceil(kept.length / PAGE), 1);
    state = { ...state, page: Math.min(Math.max(state.page, 1), pages) };
    const filters = state.filters.map((wanted, at) => wanted && `${columns[at].name} “${wanted}”`).filter(Boolean).join(", ");
    // Paper has all the filtered items, unless they are too many.
    const whole = printing && filters && kept.length <= MOST_PRINTED;
    const start = whole ? 0 : (state.page - 1) * PAGE;
    const shown = whole ? kept : kept.slice(start, start + PAGE);
    const nothing = make("tr", {}, make("td", { colSpan: columns.length, className: "absent" }, `No ${unit} has ${filters}.`));
    body.replaceChildren(...(kept.length ? shown.map(line).flat(2) : [nothing]));
    status.textContent = kept.length
      ? `${count(start + 1)} to ${count(start + shown.length)} of ${count(kept.length)} ${unit}${kept.length > 1 ? "s" : ""}`
      : "No row matches";
    if (printing && filters) status.textContent += ` with ${filters}`;
    controls.forEach((control, at) => {
      control.value = state.filters[at];
      control.classList.toggle("set", state.filters[at] !== "");
    });
    Object.assign(page, { value: state.page, max: pages });
    page.nextElementSibling.textContent = `of ${count(pages)}`;
    root.classList.toggle("screen", !filters && state.open === null);
    clear.hidden = !filters;
    save.disabled = !kept.length;
    previous.disabled = state.page === 1;
    next.disabled = state.page === pages;
    if (focused !== null) buttonOf(focused)?.focus();
  }

  // Change the state, redraw, and write the state into the address by this method of `history`.
  function change(changes, how = "pushState") {
    const pressed = document.activeElement;
    state = { ...state, open: null, ...changes };
    draw();
    if (pressed.disabled || pressed.hidden) page.focus();
    const address = new URLSearchParams(location.hash.includes("=") ? location.hash.slice(1) : "");
    const texts = [...state.filters, state.page > 1 ? state.page : "", state.open ?? ""];
    texts.forEach((text, at) => {
      if (text === "") address.delete(keys[at]);
      else address.set(keys[at], text);
    });
    history[how](null, "", `#${address}`);
  }

  // Read the state from the address, and redraw.
  function restore() {
    const address = new URLSearchParams(location.hash.slice(1));
    const texts = keys.map((key) => address.get(key) ?? "");
    const filters = texts.slice(0, columns.length);
    const [number, open] = texts.slice(columns.length).map((text) => parseInt(text));
    state = { filters, page: number || 1, open: open in items ? open : null };
    draw();
  }

  controls.forEach((control, at) => {
    control.oninput = () => {
      const typing = at === 0 && state.filters[0] !== "";
      change({ filters: controls.map(({ value }) => value), page: 1 }, typing ? "replaceState" : "pushState");
    };
  });
  clear.onclick = () => change(blank);
  save.onclick = () => {
    const header = columns.map(({ name }) => name);
    const lines = kept.map((item) => columns.map(({ text }) => text(item)));
    download(`${root.id}.csv`, [header, ...lines]);
  };
  previous.onclick = () => change({ page: state.page - 1 });
  next.onclick = () => change({ page: state.page + 1 });
  page.onchange = () => change({ page: Math.round(page.valueAsNumber) || state.page });
  body.onkeydown = ({ key }) => {
    if (key === "Escape" && state.open !== null) buttonOf(state.open).click();
  };
  for (const event of ["popstate", "pageshow", "afterprint"]) addEventListener(event, restore);
  addEventListener("beforeprint", () => draw(true));
  restore();
  if (!root.classList.contains("screen")) (buttonOf(state.open) ?? root).scrollIntoView();
}

const observations = data.names.slice(0, TARGET).map((_, x) => variableColumn(x));
const first = [labelColumn, variableColumn(TARGET)];
browse(document.getElementById("rows"), data.rows.map((_, row) => [row]), [...first, ...recordedColumns(), ...observations], "row");
if (data.twins.length) {
  const plain = observations.map((column) => ({ ...column, marks: null }));
  browse(document.getElementById("flips"), data.twins, [...first, ...twinColumns(), ...recordedColumns(), ...plain], "twin");
}

// A link within the page must not take the tables' state out of the address.
for (const link of document.querySelectorAll("nav a")) {
  link.onclick = (event) => {
    event.preventDefault();
    history.pushState(null, "", location.href);
    const heading = Object.assign(document.getElementById(link.hash.slice(1)), { tabIndex: -1 });
    heading.scrollIntoView();
    heading.focus();
  };
}

// Paper cannot be unfolded.
addEventListener("beforeprint", () => {
  const folded = document.querySelectorAll("details:not([open])");
  folded.forEach((details) => (details.open = true));
  addEventListener("afterprint", () => folded.forEach((details) => (details.open = false)), { once: true });
});
