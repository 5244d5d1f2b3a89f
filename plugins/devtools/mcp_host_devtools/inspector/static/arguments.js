// A call's arguments, in a form or as JSON. What is sent is always what is shown.

import { fill, h, switcher } from "./dom.js";
import { isValid, schemaForm } from "./form.js";
import { isObject, parseTyped } from "./json.js";

const TOO_MUCH = "The form cannot hold these arguments exactly. Run them from here, or clear them.";

/** The arguments are kept under `key` while the tab is open. */
export function argumentsEditor(schema, complete, key) {
  const hasFields = Object.keys(schema.properties ?? {}).length > 0;
  const isOpen = Boolean(schema.additionalProperties || schema.anyOf || schema.oneOf);
  const kept = JSON.parse(sessionStorage.getItem(key)) ?? { text: "{}", asJson: isOpen && !hasFields };
  const source = h("textarea.long", {
    ariaLabel: "Arguments as JSON",
    value: kept.text,
    rows: 4,
    spellcheck: false,
  });
  // Null while the JSON shows. The schema may have changed since the form's arguments were kept.
  let fields = kept.asJson ? null : formOfJson();
  const element = h("div", { oninput: keep, onclick: keep }, fields?.element ?? source);

  function keep() {
    const text = fields ? JSON.stringify(fields.read(), null, 2) : source.value;
    sessionStorage.setItem(key, JSON.stringify({ text, asJson: !fields }));
    source.setCustomValidity("");
  }

  function readJson() {
    source.setCustomValidity("");
    try {
      const given = parseTyped(source.value.trim() || "{}");
      if (isObject(given)) return given;
      source.setCustomValidity("The arguments are a JSON object.");
    } catch (error) {
      source.setCustomValidity(error.message);
    }
    return null;
  }

  /** Null if the form would send anything else. An empty one is always at hand. */
  function formOfJson() {
    const given = readJson();
    if (!given) return null;
    const filled = schemaForm(schema, complete, given);
    if (!Object.keys(given).length || isSame(filled.read(), given)) return filled;
    source.setCustomValidity(TOO_MUCH);
    return null;
  }

  function show(next) {
    fields = next;
    fill(element, fields?.element ?? source);
    keep();
    return true;
  }

  function showJson() {
    source.value = JSON.stringify(fields.read(), null, 2);
    // A required field that is only blank is no reason to stay.
    const controls = [...element.querySelectorAll(":invalid")];
    if (controls.some(({ validity }) => validity.customError)) return isValid(element.closest("form"));
    return show(null);
  }

  function showForm() {
    const filled = formOfJson();
    return filled ? show(filled) : source.reportValidity();
  }

  const ways = switcher("Edit the arguments as", { Form: showForm, JSON: showJson }, fields ? 0 : 1);
  return {
    element,
    ways: (hasFields || isOpen || !fields) && ways,
    read: () => (fields ? fields.read() : readJson()),
  };
}

function isSame(a, b) {
  const inOrder = (_key, value) =>
    isObject(value) ? Object.fromEntries(Object.entries(value).sort(([x], [y]) => (x < y ? -1 : 1))) : value;
  return JSON.stringify(a, inOrder) === JSON.stringify(b, inOrder);
}
