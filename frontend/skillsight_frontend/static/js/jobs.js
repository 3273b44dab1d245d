// Live progress for the macros in templates/jobs.html.

const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

async function fetchJson(url, options) {
  const response = await fetch(url, options);
  if (response.status === 413) throw new Error("This file is larger than the server accepts.");
  // A proxy's error page is not JSON.
  const payload = await response.json().catch(() => {
    throw new Error("The server is not answering. Try again in a moment.");
  });
  if (!response.ok) throw Object.assign(new Error(payload.detail), { isClientError: response.status < 500 });
  return payload;
}

function renderProgress(panel, stage, progressFraction) {
  panel.querySelector("[role=status]").textContent = stage;
  if (progressFraction) panel.querySelector("progress").value = progressFraction;
  else panel.querySelector("progress").removeAttribute("value");
}

// A click only marks the panel. The polling loop sends the cancellation, and repeats it until it is answered.
for (const button of document.querySelectorAll(".working button")) {
  button.addEventListener("click", () => {
    const panel = button.closest(".working");
    panel.toggleAttribute("data-cancel-requested", true);
    renderProgress(panel, "Cancelling");
  });
}

// Polls with exponential backoff from 30 ms to 1 s. Network errors are retried, since jobs survive a restart.
async function pollJob(id, panel) {
  const isCancelRequested = () => panel.hasAttribute("data-cancel-requested");
  const url = `/api/jobs/${id}?control=${panel.closest("form")?.dataset.control ?? ""}`;
  for (let delayMs = 30; ; delayMs = Math.min(delayMs * 1.15, 1000)) {
    await sleep(delayMs);
    try {
      const job = await (isCancelRequested()
        ? fetchJson(`/api/jobs/${id}/cancel`, { method: "POST" })
        : fetchJson(url));
      if (job.ended_at) return job;
      if (!isCancelRequested()) renderProgress(panel, job.stage, job.share);
    } catch (error) {
      if (error.isClientError) return { state: "failed", error: error.message };
      renderProgress(
        panel,
        isCancelRequested()
          ? "Waiting for the server to cancel. Keep this page open."
          : "Waiting for the server",
      );
    }
  }
}

for (const panel of document.querySelectorAll("[data-follow]")) {
  pollJob(panel.dataset.follow, panel).then(({ state }) => {
    // A reload that starts a download leaves this page in place.
    if (state === "done") renderProgress(panel, "Finished", 1);
    panel.querySelector("button")?.remove();
    if (state === "done" && panel.dataset.next) location.replace(panel.dataset.next);
    else location.reload();
  });
}

// The form is submitted by fetch, so an error preserves its selected files and field values.
for (const form of document.querySelectorAll("form[data-job]")) {
  const panel = form.querySelector(".working");
  const errorNotice = form.querySelector(".refusal");
  const submitButton = form.querySelector(".submit");
  const setBusy = (isBusy) => {
    panel.hidden = !isBusy;
    submitButton.disabled = isBusy;
  };
  addEventListener("pageshow", () => setBusy(false));
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (submitButton.disabled) return; // Choosing a file submits the form too.
    errorNotice.hidden = true;
    panel.removeAttribute("data-cancel-requested");
    renderProgress(panel, "Sending");
    setBusy(true);
    try {
      const { id } = await fetchJson(form.action, { method: "POST", body: new FormData(form) });
      const job = await pollJob(id, panel);
      // A file that could not be parsed has no assessment yet.
      if (job.outcome?.mapping_id && !job.outcome.assessment_id) {
        return location.assign(`/mappings/${job.outcome.mapping_id}${form.dataset.mappingQuery ?? ""}`);
      }
      if (job.state === "done")
        return location.assign(form.dataset.job.replace(/{(\w+)}/g, (_, key) => job.outcome[key]));
      if (job.error) throw new Error(job.error);
    } catch (error) {
      errorNotice.querySelector("p").textContent =
        error instanceof TypeError
          ? "It could not be sent. If you have changed the file, choose it again."
          : error.message;
      errorNotice.hidden = false;
      errorNotice.scrollIntoView({ block: "nearest" });
    }
    setBusy(false);
  });
}
