// Submits the form whose response is a file, so that the download needs no second click.
addEventListener("load", () => document.querySelector("form[data-download]")?.requestSubmit());
