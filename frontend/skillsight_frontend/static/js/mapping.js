// Colours each column and row of templates/assessments/mapping.html by its role, and repeats a role.

const table = document.querySelector(".mapping");
const repeatButton = document.querySelector("[data-repeat]");
const columnSelects = [...table.tHead.querySelectorAll("select")];

function setColumnRole(select, role) {
  select.value = role;
  const { cellIndex } = select.closest("th");
  for (const row of table.rows) row.cells[cellIndex].dataset.role = role;
}

function offerRepeat(select) {
  const laterSelects = columnSelects
    .slice(columnSelects.indexOf(select) + 1)
    .filter((laterSelect) => !laterSelect.disabled && laterSelect.value !== select.value);
  repeatButton.hidden = laterSelects.length < 3 || !["question", "detail", "ignore"].includes(select.value);
  repeatButton.textContent = `Choose “${select.selectedOptions[0].text}” for all columns to its right`;
  repeatButton.onclick = () => {
    for (const laterSelect of laterSelects) setColumnRole(laterSelect, select.value);
    repeatButton.hidden = true;
  };
}

table.addEventListener("change", ({ target: select }) => {
  if (select.closest("thead")) {
    setColumnRole(select, select.value);
    offerRepeat(select);
  } else {
    select.closest("tr").dataset.role = select.value;
  }
});
