// Queues the names entered in the "Name a skill" field. This is a classic, parser-blocking script, so it
// is listening before the field exists; editor.js, which loads later, consumes the queue.

globalThis.skillNameQueue = [];

function enqueueSkillNames(event, names) {
  event.preventDefault();
  skillNameQueue.push(...names);
  document.getElementById("new-skill").value = "";
  dispatchEvent(new Event("skillnamesqueued"));
}

addEventListener("submit", (event) => {
  if (event.target.id === "add-skill") enqueueSkillNames(event, [document.getElementById("new-skill").value]);
});

// A column or row copied from a spreadsheet is a list of skills.
addEventListener("paste", (event) => {
  const names = event.clipboardData
    .getData("text")
    .trim()
    .split(/[\t\r\n]+/);
  if (event.target.id === "new-skill" && names.length > 1) enqueueSkillNames(event, names);
});

addEventListener("beforeunload", (event) => {
  if (skillNameQueue.length) event.preventDefault();
});
