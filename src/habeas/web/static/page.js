// Shortcuts only. Every page works without this file.
"use strict";
{
  // A link or an old bookmark lacks the session's path. localStorage has it, and unlike a cookie is kept by port.
  const { base, ended, wanted } = document.currentScript.dataset;
  try {
    if (base) localStorage.base = base;
    else if (ended && ended === localStorage.base) delete localStorage.base;
    else if (wanted && localStorage.base) location.replace(localStorage.base + wanted);
  } catch {
    // With storage switched off, such a link asks for the password.
  }

  addEventListener("keydown", (event) => {
    if (event.repeat || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, textarea")) return;
    [...document.querySelectorAll("[data-key]")].find((control) => control.dataset.key === event.key)?.click();
  });

  // A send can take seconds, so the button shows that it was pressed.
  addEventListener("submit", (event) => {
    if (event.target.ariaBusy) event.preventDefault();
    event.target.ariaBusy = "true";
    setTimeout(() => (event.target.ariaBusy = null), 16000);
  });
  addEventListener("pageshow", () => [...document.forms].forEach((form) => (form.ariaBusy = null)));
}
