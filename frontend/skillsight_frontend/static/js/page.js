// Behavior shared by all pages, configured by data- attributes.

for (const time of document.querySelectorAll("time[datetime]")) {
  time.textContent = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
}

addEventListener("submit", (event) => {
  const message = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
  if (message && !confirm(message)) event.preventDefault();
});

// The second click of a double click would cancel the first request's navigation and discard its cookies.
addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (event.detail > 1 && button?.type === "submit" && button.form?.method === "post") event.preventDefault();
});

// A page restored from the back/forward cache makes new submissions, not repetitions.
addEventListener("pageshow", ({ persisted }) => {
  if (!persisted) return;
  for (const input of document.getElementsByName("idempotency_key"))
    input.value = crypto.getRandomValues(new Uint32Array(8)).join("-");
});

addEventListener("change", ({ target }) => {
  if (target.closest("[data-autosubmit]")) target.form.requestSubmit();
});

addEventListener("click", ({ target }) => {
  if (target.closest("[data-print]")) print();
  for (const menu of document.querySelectorAll("details.menu[open]")) menu.open = menu.contains(target);
});

for (const dropZone of document.querySelectorAll(".drop")) {
  dropZone.ondragover = (event) => event.preventDefault();
  dropZone.ondrop = (event) => {
    event.preventDefault();
    const fileInput = dropZone.querySelector("input");
    fileInput.files = event.dataTransfer.files;
    fileInput.dispatchEvent(new Event("change", { bubbles: true }));
  };
}
