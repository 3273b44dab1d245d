// The editor's state, in the API's Tagging schema, and the edits that keep its skills and rows consistent.

import { getElement } from "./dom.js";

export const { tagging, questions, advice } = JSON.parse(getElement("tagging").textContent);

// Without a prototype, any name is a safe key: a skill may be called "constructor".
const createDictionary = (entries) => Object.assign(Object.create(null), entries);
for (const row of tagging.rows) row.needs = createDictionary(row.needs);

export const itemLabels = new Map(questions.map(({ item, label }) => [item, label]));
export const getItemRows = (item) => tagging.rows.filter((row) => row.item === item);
export const isTagged = (row) => Object.keys(row.needs).length > 0;
export const findSkill = (name) =>
  tagging.skills.find((skill) => skill.name.toLowerCase() === name.toLowerCase());

export function formatRowName({ item, step, strategy }) {
  return [item, step && `step ${step}`, strategy && `strategy ${strategy}`].filter(Boolean).join(", ");
}

export function setLevel(row, name, level) {
  if (level) row.needs[name] = level;
  else delete row.needs[name];
}

export function addSkill(name) {
  if (!findSkill(name)) tagging.skills.push({ name, description: "", next_step: "", levels: 1, after: [] });
}

export function updateSkill(skill, changes) {
  const previousName = skill.name;
  Object.assign(skill, changes);
  for (const row of tagging.rows) {
    const level = Math.min(row.needs[previousName] ?? 0, skill.levels);
    setLevel(row, previousName, 0);
    setLevel(row, skill.name, level);
  }
  for (const dependent of tagging.skills)
    dependent.after = dependent.after.map((name) => (name === previousName ? skill.name : name));
  for (const suggestion of tagging.suggestions)
    if (suggestion.skill === previousName) suggestion.skill = skill.name;
}

export function removeSkill(skill) {
  tagging.skills = tagging.skills.filter((candidate) => candidate !== skill);
  for (const row of tagging.rows) setLevel(row, skill.name, 0);
  for (const dependent of tagging.skills)
    dependent.after = dependent.after.filter((name) => name !== skill.name);
  tagging.suggestions = tagging.suggestions.filter((suggestion) => suggestion.skill !== skill.name);
}

export function addStrategy(row) {
  const strategyRows = getItemRows(row.item).filter((otherRow) => otherRow.step === row.step);
  row.strategy ??= "A";
  const strategy = [..."ABCDEFGHIJKLMNOPQRSTUVWXYZ"].find((name) =>
    strategyRows.every((strategyRow) => strategyRow.strategy !== name),
  );
  insertRowAfter(strategyRows.at(-1), { strategy });
}

export function addStep(row) {
  const rows = getItemRows(row.item);
  for (const otherRow of rows) otherRow.step ??= 1;
  insertRowAfter(rows.at(-1), { step: rows.at(-1).step + 1, strategy: null });
}

function insertRowAfter(row, changes) {
  tagging.rows.splice(tagging.rows.indexOf(row) + 1, 0, { ...row, needs: createDictionary({}), ...changes });
}

export function removeRow(row) {
  tagging.rows.splice(tagging.rows.indexOf(row), 1);
  const remainingRows = getItemRows(row.item);
  const steps = [...new Set(remainingRows.map((otherRow) => otherRow.step))];
  for (const otherRow of remainingRows)
    otherRow.step = steps.length > 1 ? steps.indexOf(otherRow.step) + 1 : null;
  if (remainingRows.length === 1) remainingRows[0].strategy = null;
}

// A suggestion that names no strategy or step applies to every row of its item.
export function getSuggestionRows({ item, strategy, step }) {
  return getItemRows(item).filter(
    (row) => (!strategy || row.strategy === strategy) && (!step || !row.step || row.step === step),
  );
}

export function resolveSuggestion(suggestion, isAccepted) {
  if (isAccepted)
    for (const row of getSuggestionRows(suggestion)) setLevel(row, suggestion.skill, suggestion.level);
  tagging.suggestions = tagging.suggestions.filter((candidate) => candidate !== suggestion);
}
