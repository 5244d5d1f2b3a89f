// A question that the server asks the user in the middle of a call.

import { ask } from "./api.js";
import { h } from "./dom.js";
import { isValid, schemaForm } from "./form.js";

const dialogs = new Map();

/** `open` maps each question that has no answer yet to what it asks. */
export function showQuestions(open) {
  for (const [question, dialog] of dialogs) {
    if (question in open) continue;
    dialog.close();
    dialog.remove();
    dialogs.delete(question);
  }
  for (const [question, params] of Object.entries(open)) {
    if (!dialogs.has(question)) dialogs.set(question, showQuestion(question, params));
  }
}

function showQuestion(question, params) {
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
  return dialog;
}
