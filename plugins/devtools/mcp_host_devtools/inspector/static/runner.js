// The arguments, the button, the progress and the result of one tool, resource or prompt.

import { ask } from "./api.js";
import { badge, duration, fill, h, note, switcher } from "./dom.js";
import { schemaForm } from "./form.js";
import { isObject, parse } from "./json.js";
import { resultView } from "./result.js";

export function runner({ kind, name, schema, verb, completes }) {
  const complete =
    completes && ((argument, typed) => ask("complete", { kind, name, argument, typed }));
  const { element: inputs, ways, read } = argumentsEditor(schema, complete);
  const output = h("section.output", { ariaLabel: "Result" });
  const start = h("button.primary", {}, verb);
  const cancel = h("button.cancel", { type: "button", hidden: true }, "Cancel");
  const meter = h("progress", { hidden: true, ariaLabel: "Progress" });
  const doing = h("span.quiet", { role: "status" });

  function onProgress({ done, total, message }) {
    if (total) Object.assign(meter, { max: total, value: done });
    const amount = total ? `${Math.round((100 * done) / total)}%` : done.toLocaleString();
    doing.textContent = message ? `${message} · ${amount}` : amount;
  }

  function setBusy(busy) {
    // Not `disabled`, which would drop the keyboard's focus.
    start.ariaDisabled = output.ariaBusy = String(busy);
    cancel.hidden = meter.hidden = !busy;
    meter.removeAttribute("value");
    doing.textContent = "";
  }

  async function onsubmit(event) {
    event.preventDefault();
    const given = read();
    if (!cancel.hidden || !isValid(form)) return;
    const [stopper, began] = [new AbortController(), performance.now()];
    const heading = (word, tone) =>
      h(
        "span.outcome",
        { role: "status" },
        badge(word, tone),
        h("span.quiet", {}, duration(performance.now() - began)),
      );
    cancel.onclick = () => stopper.abort();
    setBusy(true);
    try {
      const result = await ask(
        "request",
        { kind, name, arguments: given },
        { signal: stopper.signal, onProgress },
      );
      fill(
        output,
        resultView(result, result.isError ? heading("Failed", "bad") : heading("Done", "good")),
      );
    } catch (error) {
      const failure = [
        h("div.bar", {}, heading("Failed", "bad")),
        note("bad", "Error", error.message),
      ];
      fill(
        output,
        stopper.signal.aborted ? h("div.bar", {}, heading("Cancelled", "warn")) : failure,
      );
    }
    setBusy(false);
    output.scrollIntoView({ block: "nearest" });
  }

  const form = h(
    "form.card",
    { noValidate: true, onsubmit },
    inputs,
    h("div.bar", {}, start, cancel, meter, doing, h("span.spacer"), ways),
  );
  return [form, output];
}

/** Point at the first field that could not be read, unfolding what hides it. */
export function isValid(form) {
  const wrong = form.querySelector(":invalid");
  for (let at = wrong; at; at = at.parentElement) if (at.matches("details")) at.open = true;
  return form.reportValidity();
}

/** The form, or the same arguments as JSON for what a form cannot say. */
function argumentsEditor(schema, complete) {
  const fields = schemaForm(schema, complete);
  const source = h("textarea.long", {
    ariaLabel: "Arguments as JSON",
    rows: 4,
    spellcheck: false,
    oninput: () => source.setCustomValidity(""),
  });
  const element = h("div", {}, fields.element);
  let copied = null;

  function showJson() {
    const current = JSON.stringify(fields.read(), null, 2);
    if (!isValid(element.closest("form"))) return false;
    // What was typed as JSON stays until the form is changed.
    if (current !== copied) source.value = copied = current;
    source.setCustomValidity("");
    return fill(element, source);
  }

  function readJson() {
    try {
      const given = parse(source.value);
      if (isObject(given)) return given;
      source.setCustomValidity("The arguments are a JSON object.");
    } catch (error) {
      source.setCustomValidity(error.message);
    }
    return null;
  }

  const hasArguments =
    Object.keys(schema.properties ?? {}).length ||
    schema.additionalProperties ||
    schema.anyOf ||
    schema.oneOf;
  return {
    element,
    ways:
      hasArguments &&
      switcher("Edit the arguments as", {
        Form: () => fill(element, fields.element),
        JSON: showJson,
      }),
    read: () => (source.isConnected ? readJson() : fields.read()),
  };
}
