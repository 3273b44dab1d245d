// Annotates the cells of a proposed Q-matrix with their posterior probabilities.

import { getElement, createElement } from "./dom.js";
import { tagging } from "./tagging.js";

const UNSURE_PERCENT_RANGE = [10, 90];
const { estimate, skill_ids: skillIds } = JSON.parse(getElement("tagging").textContent);
const tableBody = getElement("grid").tBodies[0];

function annotateCells() {
  for (const [rowIndex, row] of tagging.rows.entries()) {
    const probabilities = estimate.probabilities[estimate.items.indexOf(row.item)];
    for (const [columnIndex, skill] of tagging.skills.entries()) {
      const probability = probabilities[skillIds.indexOf(skill.id)];
      if (probability === undefined) continue;
      const percent = Math.round(100 * probability);
      const cell = tableBody.rows[rowIndex].cells[columnIndex + 1];
      const id = `probability-${rowIndex}-${columnIndex}`;
      const text = percent < 1 ? "<1%" : percent > 99 ? ">99%" : `${percent}%`;
      cell.classList.toggle("suggested", percent > UNSURE_PERCENT_RANGE[0] && percent < UNSURE_PERCENT_RANGE[1]);
      cell.querySelector("label").append(createElement("small", { id, class: "probability" }, text));
      cell.querySelector(".tick").setAttribute("aria-describedby", id);
    }
  }
}

// The editor replaces every row whenever it renders the table.
new MutationObserver(annotateCells).observe(tableBody, { childList: true });
annotateCells();
