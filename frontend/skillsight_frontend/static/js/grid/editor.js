// The entry point of the Q-matrix editor: the skill dialog, Q-matrix advice and suggested changes.

import { getElement, createElement } from "./dom.js";
import { scheduleSave, saveEvents } from "./saving.js";
import { renderTable } from "./table.js";
import {
  addSkill,
  advice,
  findSkill,
  formatRowName,
  removeSkill,
  resolveSuggestion,
  tagging,
  updateSkill,
} from "./tagging.js";

const DEFAULT_ADVICE = { level: "none", text: "Every skill can be diagnosed from these questions." };

function renderEditor() {
  getElement("editor").classList.toggle("blank", !tagging.skills.length);
  getElement("suggestions").hidden = !tagging.suggestions.length;
  getElement("suggestions")
    .querySelector("ul")
    .replaceChildren(...tagging.suggestions.map(createSuggestionItem));
  renderTable();
}

function handleChange() {
  renderEditor();
  scheduleSave();
}

function renderAdvice(advice) {
  const createNotice = ({ level, text }) => {
    const notice = getElement(`advice-${level}`).content.cloneNode(true);
    notice.querySelector("p").textContent = text;
    return notice;
  };
  getElement("advice").replaceChildren(...(advice.length ? advice : [DEFAULT_ADVICE]).map(createNotice));
}

function createSuggestionItem(suggestion) {
  const { skill, level, reason } = suggestion;
  const levelSuffix = level > 1 ? ` at level ${level}` : "";
  const changeText = `${formatRowName(suggestion)} ${level ? "needs" : "does not need"} ${skill}${levelSuffix}`;
  const createButton = (label, isAccepted) =>
    createElement(
      "button",
      {
        type: "button",
        class: isAccepted ? "small" : "small quiet",
        "aria-label": `${label}: ${changeText}`,
        onclick() {
          resolveSuggestion(suggestion, isAccepted);
          handleChange();
          (getElement("suggestions").querySelector("button") ?? getElement("diagnose")).focus();
        },
      },
      label,
    );
  const summary = createElement(
    "span",
    {},
    createElement("b", {}, changeText),
    createElement("span", { class: "hint" }, reason),
  );
  return createElement("li", {}, summary, createButton("Accept", true), createButton("Dismiss", false));
}

function addQueuedSkills() {
  for (const name of skillNameQueue.splice(0)) if (name.trim()) addSkill(name.trim());
  handleChange();
}

function openSkillDialog(skill) {
  const form = getElement("skill-form");
  const fields = form.elements;
  const otherSkills = tagging.skills.filter((otherSkill) => otherSkill !== skill);
  for (const key of ["name", "description", "next_step", "levels"]) fields[key].value = skill[key];
  getElement("after").replaceChildren(
    ...otherSkills.map(({ name }) =>
      createElement(
        "label",
        { class: "choice" },
        createElement("input", {
          type: "checkbox",
          name: "after",
          value: name,
          checked: skill.after.includes(name),
        }),
        name,
      ),
    ),
  );
  form.querySelector("details").open = skill.levels > 1 || skill.after.length > 0;
  fields.name.setCustomValidity("");
  fields.name.oninput = () => {
    const isDuplicate = otherSkills.includes(findSkill(fields.name.value.trim()));
    fields.name.setCustomValidity(isDuplicate ? "Another skill has this name." : "");
  };
  form.onsubmit = ({ submitter, target }) => {
    if (submitter.value === "cancel") return;
    if (submitter.value === "delete" && !confirm(`Delete ${skill.name} and its ticks?`)) return false;
    const formData = new FormData(target);
    const getText = (key) => formData.get(key).trim();
    if (submitter.value === "delete") removeSkill(skill);
    else {
      updateSkill(skill, {
        name: getText("name"),
        description: getText("description"),
        next_step: getText("next_step"),
        levels: Number(getText("levels")),
        after: formData.getAll("after"),
      });
    }
    getElement("skill").close();
    handleChange();
    (
      document.querySelector(`[data-skill="${tagging.skills.indexOf(skill)}"]`) ?? getElement("new-skill")
    ).focus();
  };
  getElement("skill").showModal();
}

getElement("grid").tHead.onclick = ({ target }) => {
  if (target.dataset.skill) openSkillDialog(tagging.skills[target.dataset.skill]);
};

getElement("more").checked = tagging.rows.some((row) => row.strategy || row.step || row.testlet);
getElement("more").onchange = renderTable;
saveEvents.addEventListener("advice", ({ detail }) => renderAdvice(detail));
renderAdvice(advice);
renderEditor();
addEventListener("skillnamesqueued", addQueuedSkills);
if (skillNameQueue.length) addQueuedSkills();
