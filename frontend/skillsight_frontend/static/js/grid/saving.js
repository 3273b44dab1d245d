// Autosave: debounces edits, sends one request at a time and dispatches the response's advice as an "advice" event.

import { getElement } from "./dom.js";
import { tagging } from "./tagging.js";

const DEBOUNCE_MS = 250;
const RETRY_DELAY_MS = 3000;
const REQUEST_TIMEOUT_MS = 60_000;
let hasUnsavedEdits = false;
// A request without a response may have been stored, so it is repeated unchanged before any later edit.
let pendingRequest = null;
let saveTimer;
let saveQueue = Promise.resolve();

export const saveEvents = new EventTarget();

export function scheduleSave() {
  hasUnsavedEdits = true;
  getElement("saved").textContent = "Saving…";
  clearTimeout(saveTimer);
  saveTimer = setTimeout(enqueueSave, DEBOUNCE_MS);
}

function enqueueSave() {
  return (saveQueue = saveQueue.then(sendEdits));
}

async function sendEdits() {
  while (hasUnsavedEdits) {
    pendingRequest ??= { body: JSON.stringify(tagging), skills: [...tagging.skills] };
    const { body, skills } = pendingRequest;
    let response, payload;
    try {
      const headers = { "Content-Type": "application/json" };
      const signal = AbortSignal.timeout(REQUEST_TIMEOUT_MS);
      response = await fetch(getElement("editor").dataset.address, { method: "PUT", headers, body, signal });
      payload = await response.json();
      if (response.status >= 500) throw new Error(payload.detail);
    } catch {
      renderSaveStatus("The server cannot be reached. Keep this page open: saving will be tried again.");
      clearTimeout(saveTimer);
      saveTimer = setTimeout(enqueueSave, RETRY_DELAY_MS);
      return;
    }
    // A job is still storing this save. Repeating the request waits for that job.
    if (response.status === 202) {
      clearTimeout(saveTimer);
      saveTimer = setTimeout(enqueueSave, RETRY_DELAY_MS);
      return;
    }
    pendingRequest = null;
    const hasLaterEdits = body !== JSON.stringify(tagging);
    if (!response.ok && hasLaterEdits) continue;
    if (!response.ok) return renderSaveStatus(payload.detail);
    hasUnsavedEdits = hasLaterEdits;
    tagging.revision = payload.tagging.revision;
    for (const [index, skill] of skills.entries()) skill.id = payload.tagging.skills[index].id;
    renderSaveStatus(null);
    saveEvents.dispatchEvent(new CustomEvent("advice", { detail: payload.advice }));
  }
}

function renderSaveStatus(errorMessage) {
  getElement("saved").textContent = errorMessage ? "Not saved" : hasUnsavedEdits ? "Saving…" : "Saved";
  getElement("unsaved").hidden = !errorMessage;
  getElement("unsaved").querySelector("p").textContent = errorMessage;
}

// Defer navigation by link or form button until the last edit is saved.
addEventListener("click", async (event) => {
  const navigationControl = event.target.closest("a[href], form[action] button");
  if (!navigationControl || !hasUnsavedEdits) return;
  event.preventDefault();
  await enqueueSave();
  if (!hasUnsavedEdits) navigationControl.click();
  else getElement("unsaved").scrollIntoView({ block: "center" });
});

addEventListener("beforeunload", (event) => {
  if (hasUnsavedEdits) event.preventDefault();
});
