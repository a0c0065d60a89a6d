"use strict";

const collator = new Intl.Collator(undefined, { numeric: true });

// Calls sort(column, compare) when a heading is clicked. Empty cells go last in both directions.
function sortable(table, sort) {
  const headings = [...table.tHead.rows[0].cells];
  headings.forEach((heading, column) =>
    heading.addEventListener("click", () => {
      const sign = heading.ariaSort === "ascending" ? -1 : 1;
      headings.forEach((other) => (other.ariaSort = null));
      heading.ariaSort = sign > 0 ? "ascending" : "descending";
      sort(column, (a, b) => {
        if (a === null || b === null) return (a === null) - (b === null);
        return sign * (typeof a === "number" ? a - b : collator.compare(a, b));
      });
    }),
  );
}

for (const table of document.querySelectorAll("table.sortable")) {
  const value = (cell) => (cell.textContent === "" ? null : cell.dataset.value ? +cell.dataset.value : cell.textContent);
  const body = table.tBodies[0];
  sortable(table, (column, compare) =>
    body.append(...[...body.rows].sort((a, b) => compare(value(a.cells[column]), value(b.cells[column])))),
  );
}

// A study may have many thousands of runs, so only some are drawn at a time.
const PAGE = 200;
const { columns, data } = JSON.parse(document.getElementById("listing").textContent);
const [table, filter, counter, more] = ["table", "input", "[role=status]", "#more"].map((part) =>
  document.querySelector(`#runs ${part}`),
);
const numeric = columns.map((_, column) => data.some((run) => typeof run[column] === "number"));
let shown = PAGE;

function text(value, column) {
  if (typeof value !== "number" || Number.isInteger(value)) return value ?? "";
  const rounded = +value.toPrecision(["objective", "bound"].includes(columns[column]) ? 9 : 3);
  return rounded && Math.abs(rounded) < 1e-4 ? rounded.toExponential() : rounded;
}

function draw() {
  const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
  const holdsWords = (line) => words.every((word) => line.includes(word));
  const found = words.length ? data.filter((run) => holdsWords(run.join(" ").toLowerCase())) : data;
  table.tBodies[0].replaceChildren();
  for (const run of found.slice(0, shown)) {
    const row = table.tBodies[0].insertRow();
    run.forEach((value, column) =>
      Object.assign(row.insertCell(), { textContent: text(value, column), className: numeric[column] ? "number" : "" }),
    );
  }
  counter.textContent = `${Math.min(shown, found.length).toLocaleString("en")} of ${found.length.toLocaleString("en")}`;
  more.hidden = shown >= found.length;
}

const header = table.tHead.insertRow();
columns.forEach((name, column) => {
  const heading = Object.assign(document.createElement("th"), { className: numeric[column] ? "number" : "" });
  heading.append(Object.assign(document.createElement("button"), { textContent: name }));
  header.append(heading);
});
sortable(table, (column, compare) => {
  data.sort((a, b) => compare(a[column], b[column]));
  draw();
});
filter.addEventListener("input", () => {
  shown = PAGE;
  draw();
});
more.addEventListener("click", () => {
  shown += 5 * PAGE;
  draw();
});
draw();
