// Keeps one empty row at the end of the list of priors.

addEventListener("input", ({ target }) => {
  const row = target.closest(".prior:last-child");
  if (!row?.querySelector("input").value) return;
  const emptyRow = row.cloneNode(true);
  emptyRow.querySelector("input").value = "";
  row.after(emptyRow);
});
