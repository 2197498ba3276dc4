// Draws the tables of rows, and makes their controls work. It follows explain.js, columns.js and links.js.
const MOST_PRINTED = 500;
// The state of each entry that this page adds to the history.
const MADE_HERE = "report";
// In pixels: the width of A4 within its margins, and a printed cell's type and padding, as the style sheets have them.
const PAPER = { width: 670, font: "600 10px system-ui, sans-serif", padding: 6 };
const ruler = Object.assign(document.createElement("canvas").getContext("2d"), { font: PAPER.font });

// Say whether these items fit across paper as a table, with no line break inside a cell.
function fitsOnPaper(items, columns) {
  let width = 0;
  for (const column of columns) {
    const cells = items.map((item) => `${column.marks ? "● " : ""}${column.text(item)}`);
    width += Math.max(...[column.name, ...cells].map((text) => ruler.measureText(text).width)) + PAPER.padding;
  }
  return width <= PAPER.width;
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

// Save a table's items. Two last columns say, on the first line, what was audited and how it was filtered.
function saveItems({ id, columns }, items, filters) {
  const header = [...columns.map(({ name }) => name), "about", "filter"];
  const notes = [data.about, filters || "none"];
  const lines = items.map((item, at) => [...columns.map(({ text }) => text(item)), ...(at === 0 ? notes : ["", ""])]);
  download(`${id}.csv`, [header, ...lines]);
}

// Fill a table with these items, and make its controls work. `unit` is what an item is called.
function browse(id, items, columns, unit) {
  const table = { id, items, columns };
  const root = document.getElementById(id);
  const body = root.querySelector("tbody");
  const status = root.querySelector("output");
  const [clear, save, copy, previous, page, next] = root.querySelectorAll("[name]");
  const controls = columns.map((column) => filterControl(column, items));
  const places = new Map(items.map((item, at) => [item, at]));
  let state = blankState(table);
  let kept = items;
  root.querySelector("thead").append(
    make("tr", {}, columns.map((column) => make("th", { scope: "col" }, column.name))),
    make("tr", { className: "screen" }, controls.map((control, at) => {
      const holder = make("td", {}, control);
      holder.dataset.column = columns[at].name;
      return holder;
    })),
  );

  const buttonOf = (item) => body.querySelector(`button[value="${places.get(item)}"]`);
  const across = (className, ...content) => make("tr", { className }, make("td", { colSpan: columns.length }, content));
  const filtersInWords = () =>
    state.filters.map((wanted, at) => wanted && `${columns[at].name} “${wanted}”`).filter(Boolean).join(", ");

  // Make the explanation of the open item, with a link to it.
  function opened(item) {
    const link = make("a", { href: linkTo(table, { ...blankState(table), open: item }) }, "Copy a link to this row");
    link.onclick = (event) => {
      event.preventDefault();
      copyLink(link, link.href);
    };
    const why = explanation(item[0]);
    why.append(make("dt", { className: "screen" }, "Link"), make("dd", { className: "screen" }, link));
    return across("open", why);
  }

  // Make an item's line, with any notice about it above, and the explanation beneath if it is open.
  function line(item) {
    const open = state.open === item;
    const button = make("button", { type: "button", value: places.get(item), ariaExpanded: `${open}` }, labelColumn.text(item));
    const cells = [make("th", { scope: "row" }, button), columns.slice(1).map((column) => cell(column, item))];
    const onclick = () => {
      change({ open: open ? null : item }, "replaceState");
      buttonOf(item).focus();
    };
    const notice = state.notice && state.linked === item ? across("notice", state.notice) : [];
    return [notice, make("tr", { onclick }, cells), open ? opened(item) : []];
  }

  // Say why no item passes the filters.
  function whyEmpty() {
    const [query] = state.filters;
    if (query && !filtered(items, columns, [query]).length) return whyAbsent(searchFor(query), query);
    return `No ${unit} has ${filtersInWords()}.`;
  }

  // Bring the table and its controls into line with the state.
  function draw(printing = false) {
    const focused = body.contains(document.activeElement) ? items[document.activeElement.value] : undefined;
    kept = filtered(items, columns, state.filters);
    const pages = Math.max(Math.ceil(kept.length / PAGE), 1);
    state = { ...state, page: Math.min(Math.max(state.page, 1), pages) };
    const filters = filtersInWords();
    // Paper has all the filtered items, unless they are too many.
    const whole = printing && filters && kept.length <= MOST_PRINTED;
    const start = whole ? 0 : (state.page - 1) * PAGE;
    const shown = whole ? kept : kept.slice(start, start + PAGE);
    body.replaceChildren(...shown.map(line).flat(2));
    if (!kept.length) body.append(across("notice", whyEmpty()));
    if (state.notice && !state.linked) body.prepend(across("notice", state.notice));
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
    root.classList.toggle("screen", !filters && !state.open);
    root.classList.toggle("too-wide", !fitsOnPaper(shown, columns));
    root.querySelector(".copied")?.remove();
    clear.hidden = !filters;
    save.disabled = !kept.length;
    previous.disabled = state.page === 1;
    next.disabled = state.page === pages;
    if (focused) buttonOf(focused)?.focus();
  }

  // Change the state, redraw, and write the state into the address by this method of `history`.
  function change(changes, how = "pushState") {
    const pressed = document.activeElement;
    state = { ...state, open: null, linked: null, notice: "", ...changes };
    draw();
    if (pressed.disabled || pressed.hidden) page.focus();
    history[how](MADE_HERE, "", `#${withState(currentAddress(), table, state)}`);
  }

  function restore() {
    state = readState(table);
    draw();
  }

  // Go to what the address names, if that is in this table.
  function land() {
    if (!isLastChanged(table)) return;
    const button = buttonOf(state.linked);
    (button?.closest("tr") ?? root).scrollIntoView();
    button?.focus({ preventScroll: true });
  }

  controls.forEach((control, at) => {
    control.oninput = () => {
      const typing = at === 0 && state.filters[0] !== "";
      change({ filters: controls.map(({ value }) => value), page: 1 }, typing ? "replaceState" : "pushState");
    };
  });
  clear.onclick = () => change(blankState(table));
  save.onclick = () => saveItems(table, kept, filtersInWords());
  copy.onclick = () => copyLink(copy, linkTo(table, state));
  previous.onclick = () => change({ page: state.page - 1 });
  next.onclick = () => change({ page: state.page + 1 });
  page.onchange = () => change({ page: Math.round(page.valueAsNumber) || state.page });
  body.onkeydown = ({ key }) => {
    if (key === "Escape" && state.open) buttonOf(state.open).click();
  };
  for (const event of ["popstate", "pageshow"]) addEventListener(event, restore);
  // Going Back returns to where the reader was. A link that is pasted into an open report lands as any other does.
  addEventListener("hashchange", () => history.state === MADE_HERE || land());
  addEventListener("load", land);
  addEventListener("beforeprint", () => draw(true));
  addEventListener("afterprint", () => draw());
  restore();
}

const observations = data.names.slice(0, TARGET).map((_, x) => variableColumn(x));
const first = [labelColumn, variableColumn(TARGET)];
browse("rows", data.rows.map((_, row) => [row]), [...first, ...recordedColumns(), ...observations], "row");
if (data.twins.length) {
  const plain = observations.map((column) => ({ ...column, marks: null }));
  browse("flips", data.twins, [...first, ...twinColumns(), ...recordedColumns(), ...plain], "twin");
}

// A link within the page must not take the tables' state out of the address.
for (const link of document.querySelectorAll("nav a")) {
  link.onclick = (event) => {
    event.preventDefault();
    history.pushState(MADE_HERE, "", location.href);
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
