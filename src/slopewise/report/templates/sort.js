// Sort a table by the heading that is clicked. Cells without a value go last either way.
for (const table of document.querySelectorAll("table.sortable")) {
  const heads = [...table.tHead.rows[0].cells];
  const collator = new Intl.Collator(undefined, { numeric: true });
  heads.forEach((head, column) => {
    const button = document.createElement("button");
    button.append(...head.childNodes);
    head.append(button);
    head.addEventListener("click", () => {
      const sign = head.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      for (const other of heads) other.removeAttribute("aria-sort");
      head.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      const words = head.classList.contains("words");
      const key = (cell) => (words ? cell.textContent : Number(cell.dataset.n));
      const body = table.tBodies[0];
      const rows = [...body.rows].map((row) => [key(row.cells[column]), row]);
      rows.sort(([a], [b]) =>
        words ? sign * collator.compare(a, b) : isNaN(a) - isNaN(b) || sign * (a - b) || 0,
      );
      body.replaceChildren(...rows.map(([, row]) => row));
    });
  });
}
