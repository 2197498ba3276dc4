// Pages through the rows. Labels reach the page only as textContent, and never as markup.
const data = JSON.parse(document.getElementById("data").textContent);
const PAGE = 20;

function rowCells([label, id]) {
  const [values, marks] = data.cases[id];
  const look = (at) => ({ c: "cell-c", p: "cell-p" })[marks[at - 1]] || "";
  return [[label, ""], ...values.map((text, at) => [data.texts[text], look(at)])];
}

function flipCells([position, observation, value, decision]) {
  const cells = rowCells(data.rows[position]).map(([text]) => [text, ""]);
  for (const [at, text] of [[1, decision], [observation + 2, value]]) {
    cells[at] = [`${cells[at][0]} → ${data.texts[text]}`, "changed"];
  }
  return cells;
}

function browse(root, items, cellsOf) {
  const header = ["row", ...data.names];
  const [input, table, status] = ["input", "table", "output"].map((tag) => root.querySelector(tag));
  const [previous, next] = root.querySelectorAll("button");
  let kept = items;
  let start = 0;

  function addRow(tag, cells) {
    const row = table.insertRow();
    for (const [textContent, className] of cells) {
      row.append(Object.assign(document.createElement(tag), { textContent, className }));
    }
  }

  function draw() {
    const page = kept.slice(start, start + PAGE);
    table.replaceChildren();
    addRow("th", header.map((name) => [name, ""]));
    page.forEach((item) => addRow("td", cellsOf(item)));
    status.textContent = kept.length
      ? `${start + 1} to ${start + page.length} of ${kept.length.toLocaleString("en")}`
      : "No row matches";
    previous.disabled = start === 0;
    next.disabled = start + PAGE >= kept.length;
  }

  // NAME=VALUE matches that column exactly. Anything else matches part of any cell.
  function matcher(query) {
    const column = header.findIndex((name) => query.startsWith(`${name.toLowerCase()}=`));
    if (column < 0) return (cells) => cells.some(([text]) => text.toLowerCase().includes(query));
    const value = query.slice(header[column].length + 1).trim();
    return (cells) => cells[column][0].toLowerCase().split(" → ")[0] === value;
  }

  input.addEventListener("input", () => {
    const matches = matcher(input.value.trim().toLowerCase());
    kept = items.filter((item) => matches(cellsOf(item)));
    start = 0;
    draw();
  });
  for (const button of [previous, next]) {
    button.addEventListener("click", () => {
      start += PAGE * Number(button.dataset.step);
      draw();
    });
  }
  draw();
}

browse(document.getElementById("rows"), data.rows, rowCells);
if (data.flips.length) browse(document.getElementById("flips"), data.flips, flipCells);
