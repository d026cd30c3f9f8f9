// Sorting, filtering and fitting. Cells are only read as text, and a page is whole without this.
const SORTED_FROM = 4, FILTERED_FROM = 13;
const NUMBER = /[+-]?[\d,]*\.?\d+(?:e[+-]?\d+)?/g;
const PLAIN_NUMBER = /^[+-]?[\d,]*\.?\d+%?$/;
const OVER = /^(over|>)/, UNDER = /^(under|<)/;
const natural = new Intl.Collator("en", { numeric: true });
const made = (tag, properties) => Object.assign(document.createElement(tag), properties);
const isMissing = text => text === "" || text === "–";

// A column's `keys` say what its cells mean: each is a list of numbers, some text, or null.
function columnOf(heading, rows) {
  const cells = rows.map(row => row.cells[heading.cellIndex]);
  const texts = cells.map(cell => cell.textContent), given = texts.filter(x => !isMissing(x));
  const holdsFigures = heading.classList.contains("n") && given.some(x => x.match(NUMBER));
  let key = text => text;
  if (heading.dataset.order) {
    const order = JSON.parse(heading.dataset.order);
    key = text => order.includes(text) ? [order.indexOf(text)] : null;
  } else if (holdsFigures || given.every(text => PLAIN_NUMBER.test(text))) {
    key = figuresIn;
  }
  const keys = texts.map(text => isMissing(text) ? null : key(text));
  const isSparse = 2 * given.length < rows.length;
  return { heading, name: heading.textContent, cells, texts, keys, holdsFigures, isSparse };
}

// "over 99.9%" comes just after 99.9%, and intervals that begin alike go by their ends.
function figuresIn(text) {
  const [first, ...rest] = (text.match(NUMBER) ?? []).map(x => Number(x.replaceAll(",", "")));
  return first === undefined ? null : [first, OVER.test(text) - UNDER.test(text), ...rest];
}

// A missing value comes last in either direction.
function compare(a, b, sign = 1) {
  if (a === null || b === null) return (a === null) - (b === null);
  if (typeof a === "string") return sign * natural.compare(a, b);
  return sign * (a.map((figure, at) => figure - b[at]).find(gap => gap) ?? 0);
}

function makeSortable(table, rows, columns) {
  for (const { heading, keys } of columns.filter(column => column.name)) {
    const button = made("button");
    button.append(...heading.childNodes);
    heading.append(button);
    button.addEventListener("click", () => {
      const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      columns.forEach(each => each.heading.removeAttribute("aria-sort"));
      heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      const places = [...rows.keys()].sort((a, b) => compare(keys[a], keys[b], sign));
      table.tBodies[0].replaceChildren(...places.map(at => rows[at]));
    });
  }
}

// In lower case and without accents, with one space around each word.
function folded(text) {
  const plain = text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
  return ` ${plain} `.replace(/[\s_-]+/g, " ");
}

// Gives a function from what was typed to whether each row matches. The strictest reading that
// finds any row is the one taken, so that "Class 2" finds neither Class 20 nor the year 2024.
function searcher(rows, columns) {
  const worded = columns.filter(column => !column.holdsFigures);
  const names = worded.map(column => folded(column.name).trimEnd());
  const cellsOf = rows.map((_, at) => worded.map(column => folded(column.texts[at])));
  return typed => {
    const phrase = folded(typed), words = phrase.split(" ").filter(Boolean);
    const readings = [
      cells => cells.some((cell, at) => cell.includes(phrase) || names[at] + cell === phrase),
      cells => cells.some(cell => cell.includes(phrase.trimEnd())),
      cells => cells.some(cell => cell.includes(phrase.trim())),
      // A number means little away from its word, so only words may be in separate cells.
      cells => words.every(word => isNaN(word) && cells.some(cell => cell.includes(` ${word}`))),
    ];
    if (!words.length) return rows.map(() => true);
    return cellsOf.map(readings.find(reading => cellsOf.some(reading)) ?? (() => false));
  };
}

// A menu of a column's values, if those are few enough to be kinds and not names.
function menuOf({ name, texts, keys, holdsFigures }) {
  const keyOf = new Map(texts.map((text, at) => [text, keys[at]]));
  if (holdsFigures || keyOf.size < 2 || 2 * keyOf.size > texts.length) return [];
  const values = [...keyOf.keys()].sort((a, b) => compare(keyOf.get(a), keyOf.get(b)));
  const select = made("select"), label = made("label");
  select.append(new Option("all"), ...values.map(value => new Option(value || "(blank)")));
  select.setAttribute("aria-label", name);
  label.append(name, select);
  const isSet = () => select.selectedIndex > 0;
  return [{
    label,
    keeps: at => !isSet() || texts[at] === values[select.selectedIndex - 1],
    said: () => isSet() ? `${name} is ${select.value}` : "",
  }];
}

function makeFilterable(table, rows, columns) {
  const box = made("input", { type: "search", placeholder: "Search this table" });
  const bar = made("div", { className: "filters" }), count = made("output");
  const menus = columns.flatMap(menuOf), search = searcher(rows, columns);
  box.setAttribute("aria-label", box.placeholder);
  bar.append(box, ...menus.map(menu => menu.label), count);
  table.parentElement.before(bar);
  bar.addEventListener("input", () => {
    const matches = search(box.value), typed = box.value.trim();
    rows.forEach((row, at) => row.hidden = !(matches[at] && menus.every(menu => menu.keeps(at))));
    const said = [...menus.map(menu => menu.said()), typed && `“${typed}”`].filter(Boolean);
    const [found, all] = [rows.filter(row => !row.hidden), rows].map(x => x.length.toLocaleString("en"));
    count.textContent = said.length ? `${found} of ${all} rows: ${said.join(", ")}` : "";
  });
}

// Those that say whose row it is, and its first figure, and then as many more as there is room for.
function columnsThatFit(columns, widths, room) {
  const words = columns.filter(column => !column.holdsFigures && !column.isSparse);
  const figures = columns.filter(column => column.holdsFigures);
  const kept = new Set([...words.slice(0, 2), ...figures.slice(0, 1)]);
  kept.forEach(column => room -= widths.get(column));
  for (const column of [...words.slice(2), ...figures.slice(1)]) {
    if (widths.get(column) <= room) {
      kept.add(column);
      room -= widths.get(column);
    } else if (column.holdsFigures) {
      break;  // A later figure may mean nothing without this one.
    }
  }
  return kept;
}

// What would lie off the screen goes on a second line of its row, under its column's name.
function fit(table, columns, room) {
  table.className = "";
  // Paper has no second lines, so a wide table is printed smaller.
  const ems = table.offsetWidth / parseFloat(getComputedStyle(table).fontSize);
  table.style.setProperty("--ems", ems);
  if (table.offsetWidth <= room) return;
  const widths = new Map(columns.map(column => [column, column.heading.offsetWidth]));
  const kept = columnsThatFit(columns, widths, room);
  const total = () => [...kept].reduce((sum, column) => sum + widths.get(column), 0);
  const lacking = total() - room;
  const widest = [...kept].sort((a, b) => widths.get(b) - widths.get(a))[0];
  if (lacking > 0) widths.set(widest, Math.max(widths.get(widest) - lacking, room / 3));
  for (const column of columns) {
    const share = kept.has(column) ? `${99.9 * widths.get(column) / total()}%` : "";
    for (const cell of [column.heading, ...column.cells]) {
      cell.style.flexBasis = share;
      cell.classList.toggle("below", !share);
      cell.classList.toggle("squeezed", lacking > 0 && column === widest);
      cell.dataset.name = column.name;
    }
  }
  table.className = "fitted";
}

function keepFitted(table, columns) {
  let fittedTo = 0;
  const refit = () => {
    if (table.closest("details:not([open])")) return;  // Measuring it would slow the page's opening.
    const room = table.parentElement.offsetWidth;
    if (room && room !== fittedTo && !matchMedia("print").matches) {
      fit(table, columns, table.parentElement.clientWidth);
      fittedTo = room;
    }
  };
  refit();
  addEventListener("resize", refit);
  table.closest("details")?.addEventListener("toggle", refit);
}

for (const table of document.querySelectorAll("table")) {
  if (!table.tHead) continue;
  const rows = [...table.tBodies[0].rows];
  const columns = [...table.tHead.rows[0].cells].map(heading => columnOf(heading, rows));
  // A blank first cell means "as above", and would lose that meaning in another order.
  if (columns[0].texts.every(Boolean)) {
    if (rows.length >= SORTED_FROM) makeSortable(table, rows, columns);
    if (rows.length >= FILTERED_FROM) makeFilterable(table, rows, columns);
  }
  keepFitted(table, columns);
}
