// A heading sorts its table, and the box above a table filters its rows.
for (const table of document.querySelectorAll("table[data-filter]")) {
  const body = table.tBodies[0], rows = [...body.rows], box = document.createElement("input");
  const order = new Intl.Collator(undefined, {numeric: true});
  // A name and its marked columns. Typing "1" mustn't match every number.
  const searched = [...table.tHead.rows[0].cells].filter((cell) => "filtered" in cell.dataset || !(cell.cellIndex || cell.className)).map((cell) => cell.cellIndex);
  box.type = "search";
  box.placeholder = box.ariaLabel = table.dataset.filter;
  const note = Object.assign(document.createElement("p"), {role: "status"});
  const {total, file} = table.dataset;
  box.oninput = () => {
    const wanted = box.value.toLowerCase();
    for (const row of rows) row.hidden = !searched.some((n) => row.cells[n].textContent.toLowerCase().includes(wanted));
    const none = rows.every((row) => row.hidden) ? "Nothing here matches. " : "";
    const cut = wanted && total > rows.length ? `Only ${rows.length} of the ${total} rows are on this page, and ${file} has them all.` : "";
    note.textContent = none + cut;
  };
  table.parentElement.before(box, note);
  for (const heading of table.tHead.rows[0].cells) {
    const button = document.createElement("button"), column = heading.cellIndex;
    button.textContent = heading.textContent;
    heading.replaceChildren(button);
    button.onclick = () => {
      const sign = heading.ariaSort === "ascending" ? -1 : 1;
      for (const other of heading.parentElement.cells) other.ariaSort = null;
      heading.ariaSort = sign > 0 ? "ascending" : "descending";
      rows.sort((one, other) => {
        const [a, b] = [one.cells[column], other.cells[column]];
        const numbers = a.dataset.value !== undefined;
        return sign * (numbers ? a.dataset.value - b.dataset.value : order.compare(a.textContent, b.textContent));
      });
      body.append(...rows);
    };
  }
}
