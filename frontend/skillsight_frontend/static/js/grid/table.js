// Renders the Q-matrix as an item × skill table, and handles pointer and keyboard input.

import { getElement, formatCount, createElement } from "./dom.js";
import { scheduleSave } from "./saving.js";
import {
  addStep,
  addStrategy,
  isTagged,
  itemLabels,
  removeRow,
  formatRowName,
  getSuggestionRows,
  getItemRows,
  setLevel,
  tagging,
} from "./tagging.js";

const grid = getElement("grid");
const tableBody = grid.tBodies[0];
const KEY_OFFSETS = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
  PageUp: [-10, 0],
  PageDown: [10, 0],
  Home: [0, -Infinity],
  End: [0, Infinity],
  Enter: [1, 0],
};
let activeCell = [0, 0]; // Roving tabindex: only this [rowIndex, columnIndex] is in the tab order.

// The items of the selected quiz. The other rows stay in `tagging`, so they are saved unchanged.
const shownItems = new Set(JSON.parse(getElement("shown-items").textContent) ?? itemLabels.keys());
let shownRows = [];

const getEntryControl = (rowIndex, columnIndex) =>
  tableBody.rows[rowIndex]?.cells[columnIndex + 1]?.querySelector(".tick");
const getCellPosition = (entryControl) => [
  entryControl.closest("tr").sectionRowIndex,
  entryControl.closest("td").cellIndex - 1,
];
const clampIndex = (index, { length }) => Math.max(0, Math.min(index, length - 1));

export function renderTable() {
  shownRows = tagging.rows.filter((row) => shownItems.has(row.item));
  const hasExtraColumns = getElement("more").checked;
  const extraHeaders = hasExtraColumns ? ["Strategy", "Testlet", "Rows"] : [];
  grid.classList.toggle("crowded", tagging.skills.length + 2 * extraHeaders.length > 6);
  grid.tHead.rows[0].replaceChildren(
    createElement("th", { scope: "col" }, "Question"),
    ...tagging.skills.map(createSkillHeader),
    ...extraHeaders.map((header) => createElement("th", { scope: "col" }, header)),
  );
  tableBody.replaceChildren(
    ...shownRows.map((row) =>
      createElement(
        "tr",
        {},
        createQuestionCell(row),
        ...tagging.skills.map((skill) => createEntryCell(row, skill)),
        ...(hasExtraColumns ? createExtraCells(row) : []),
      ),
    ),
  );
  for (const suggestion of tagging.suggestions) {
    const columnIndex = tagging.skills.findIndex((skill) => skill.name === suggestion.skill);
    for (const row of getSuggestionRows(suggestion))
      getEntryControl(shownRows.indexOf(row), columnIndex)?.closest("td").classList.add("suggested");
  }
  setActiveCell(...activeCell);
  renderCounts();
}

function createSkillHeader(skill, columnIndex) {
  const button = createElement(
    "button",
    { type: "button", "data-skill": columnIndex, title: `Rename or describe ${skill.name}` },
    skill.name,
  );
  return createElement("th", { scope: "col", class: "skill" }, button, createElement("small"));
}

function createQuestionCell(row) {
  const label = itemLabels.get(row.item);
  return createElement(
    "th",
    { scope: "row", class: label ? "question worded" : "question" },
    createElement("div", { title: label }, createElement("b", {}, formatRowName(row)), label),
  );
}

function createEntryCell(row, { name, levels }) {
  const level = row.needs[name] ?? 0;
  const attributes = { class: "tick", tabindex: -1, "aria-label": `${formatRowName(row)} needs ${name}` };
  const createOption = (_, value) =>
    createElement("option", { value, selected: value === level }, String(value || "–"));
  const entryControl =
    levels > 1
      ? createElement("select", attributes, ...Array.from({ length: levels + 1 }, createOption))
      : createElement("input", { ...attributes, type: "checkbox", checked: level > 0 });
  return createElement("td", { class: "cell" }, createElement("label", {}, entryControl));
}

function createExtraCells(row) {
  const createTextInput = (key, getRows) =>
    createElement("input", {
      value: row[key],
      class: key,
      maxlength: 60,
      "aria-label": `${formatRowName(row)}: ${key}`,
      oninput({ target }) {
        for (const otherRow of getRows()) {
          otherRow[key] = target.value.trim() || null;
          if (otherRow !== row)
            tableBody.rows[shownRows.indexOf(otherRow)].querySelector(`.${key}`).value = target.value;
        }
        scheduleSave();
      },
    });
  const createActionButton = (label, applyChange) =>
    createElement(
      "button",
      {
        type: "button",
        class: "small quiet",
        "aria-label": `${label}: ${formatRowName(row)}`,
        onclick() {
          const index = shownRows.indexOf(row);
          applyChange(row);
          renderTable();
          setActiveCell(index, 0)?.focus();
          scheduleSave();
        },
      },
      label,
    );
  return [
    createElement(
      "td",
      {},
      createTextInput("strategy", () => [row]),
    ),
    createElement(
      "td",
      {},
      createTextInput("testlet", () => getItemRows(row.item)),
    ),
    createElement(
      "td",
      { class: "nowrap" },
      createActionButton("+ Strategy", addStrategy),
      createActionButton("+ Step", addStep),
      getItemRows(row.item).length > 1 && createActionButton("Remove", removeRow),
    ),
  ];
}

function renderCounts() {
  const countItems = (predicate) => new Set(shownRows.filter(predicate).map((row) => row.item)).size;
  grid.querySelectorAll("th.skill small").forEach((countLabel, columnIndex) => {
    const itemCount = countItems((row) => row.needs[tagging.skills[columnIndex].name]);
    countLabel.textContent = grid.classList.contains("crowded")
      ? itemCount
      : formatCount(itemCount, "question");
  });
  const taggedCount = countItems(isTagged);
  getElement("tagged").textContent = `${taggedCount} of ${formatCount(shownItems.size, "question")} tagged`;
  Object.assign(getElement("tagged-bar"), { max: shownItems.size, value: taggedCount });
}

function setActiveCell(rowIndex, columnIndex) {
  getEntryControl(...activeCell)?.setAttribute("tabindex", -1);
  activeCell = [clampIndex(rowIndex, shownRows), clampIndex(columnIndex, tagging.skills)];
  const entryControl = getEntryControl(...activeCell);
  entryControl?.setAttribute("tabindex", 0);
  return entryControl;
}

function setEntry(rowIndex, columnIndex, level) {
  const entryControl = getEntryControl(rowIndex, columnIndex);
  const skill = tagging.skills[columnIndex];
  level = Math.min(level, skill.levels);
  entryControl[skill.levels > 1 ? "value" : "checked"] = level;
  setLevel(shownRows[rowIndex], skill.name, level);
  renderCounts();
  scheduleSave();
}

const getLevel = (rowIndex, columnIndex) =>
  shownRows[rowIndex].needs[tagging.skills[columnIndex].name] ?? 0;

const resizeObserver = new ResizeObserver(() =>
  getElement("box").classList.toggle("wide", grid.offsetWidth > getElement("box").offsetWidth + 1),
);
for (const observedElement of [grid, getElement("box")]) resizeObserver.observe(observedElement);

tableBody.addEventListener("change", ({ target }) => {
  if (!target.matches(".tick")) return;
  setEntry(...getCellPosition(target), Number(target.checked ?? target.value));
  setActiveCell(...getCellPosition(target));
});

tableBody.addEventListener("keydown", (event) => {
  if (!event.target.matches(".tick") || event.altKey || event.ctrlKey || event.metaKey) return;
  const [rowIndex, columnIndex] = getCellPosition(event.target);
  if (Object.hasOwn(KEY_OFFSETS, event.key)) {
    const [rowOffset, columnOffset] = KEY_OFFSETS[event.key];
    setActiveCell(rowIndex + rowOffset, columnIndex + columnOffset).focus();
    if (event.shiftKey && Math.abs(rowOffset) === 1) setEntry(...activeCell, getLevel(rowIndex, columnIndex));
  } else if (/^\d$/.test(event.key)) setEntry(rowIndex, columnIndex, Number(event.key));
  else return;
  event.preventDefault();
});
