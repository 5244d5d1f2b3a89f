// A question that the server asks the user in the middle of a call.

import { ask } from "./api.js";
import { h } from "./dom.js";
import { schemaForm } from "./form.js";
import { isValid } from "./runner.js";

export function showQuestion({ question, params }) {
  const fields = schemaForm(params.requestedSchema);
  const answer = (result) => ask("answer", { question, result });
  function onsubmit(event) {
    event.preventDefault();
    const content = fields.read();
    if (isValid(event.target)) answer({ action: "accept", content });
  }
  const dialog = h(
    "dialog",
    {
      id: `question-${question}`,
      ariaLabel: "The server asks",
      oncancel: () => answer({ action: "cancel" }),
    },
    h(
      "form.stack",
      { noValidate: true, onsubmit },
      h("h2", {}, "The server asks"),
      h("p.lead", {}, params.message),
      fields.element,
      h(
        "div.bar",
        {},
        h("button.primary", {}, "Answer"),
        h("button", { type: "button", onclick: () => answer({ action: "decline" }) }, "Decline"),
      ),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
}

export function closeQuestion({ question }) {
  const dialog = document.getElementById(`question-${question}`);
  dialog?.close();
  dialog?.remove();
}
