// The arguments, the button, the progress and the result of one tool, resource or prompt.

import { ask } from "./api.js";
import { badge, duration, fill, h, note, prose, switcher } from "./dom.js";
import { schemaForm } from "./form.js";
import { isObject, parse } from "./json.js";
import { resultView } from "./result.js";

export function runner({ kind, name, schema, verb, completes, widget }) {
  const complete =
    completes && ((argument, typed) => ask("complete", { kind, name, argument, typed }));
  const { element: inputs, ways, read } = argumentsEditor(schema, complete, `${kind} ${name}`);
  const output = h("section.output", { ariaLabel: "Result" });
  const start = h("button.primary", { onclick: ignoreRepeatedClick }, verb);
  const cancel = h("button.cancel", { type: "button", hidden: true }, "Cancel");
  const meter = h("progress", { hidden: true, ariaLabel: "Progress" });
  const doing = h("span.quiet", { role: "status" });

  let shownWidget = null;

  function onProgress({ done, total, message }) {
    if (total) Object.assign(meter, { max: total, value: done });
    const amount = total ? `${Math.round((100 * done) / total)}%` : done.toLocaleString();
    doing.textContent = message ? `${message} · ${amount}` : amount;
  }

  function setBusy(busy) {
    // Not `disabled`, which would drop the keyboard's focus.
    start.ariaDisabled = output.ariaBusy = String(busy);
    if (!busy && document.activeElement === cancel) start.focus();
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
    shownWidget?.close();
    try {
      const result = await ask(
        "request",
        { kind, name, arguments: given },
        { signal: stopper.signal, onProgress },
      );
      const outcome = result.isError ? heading("Failed", "bad") : heading("Done", "good");
      const [bar, body] = resultView(result, outcome);
      shownWidget = widget && !result.isError ? widget(given, result) : null;
      fill(output, bar, shownWidget?.frame, body);
    } catch (error) {
      const failure = [
        h("div.bar", {}, heading("Failed", "bad")),
        note("bad", "Error", prose(error.message)),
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

/** A quick call is over before the second click of a double click. */
function ignoreRepeatedClick(event) {
  if (event.detail > 1) event.preventDefault();
}

/** Point at the first field that could not be read, unfolding what hides it. */
export function isValid(form) {
  const wrong = form.querySelector(":invalid");
  for (let at = wrong; at; at = at.parentElement) if (at.matches("details")) at.open = true;
  return form.reportValidity();
}

/** The form, or the same arguments as JSON. They are kept under `key` while the tab is open. */
function argumentsEditor(schema, complete, key) {
  const source = h("textarea.long", {
    ariaLabel: "Arguments as JSON",
    rows: 4,
    spellcheck: false,
  });
  let fields = schemaForm(schema, complete, parse(sessionStorage.getItem(key) ?? "{}"));
  const read = () => (source.isConnected ? readJson() : fields.read());
  const keep = () => {
    const given = read();
    if (given) sessionStorage.setItem(key, JSON.stringify(given));
  };
  const element = h("div", { oninput: keep, onclick: keep }, fields.element);

  function showJson() {
    source.value = JSON.stringify(fields.read(), null, 2);
    // A field that is only blank is no reason to stay.
    const controls = [...element.querySelectorAll(":invalid")];
    if (controls.some(({ validity }) => validity.customError)) return isValid(element.closest("form"));
    source.setCustomValidity("");
    return fill(element, source);
  }

  function showForm() {
    const given = readJson();
    const filled = given && schemaForm(schema, complete, given);
    if (filled && !isSame(filled.read(), given))
      source.setCustomValidity("The form cannot hold these arguments exactly. Run them from here.");
    if (!source.reportValidity()) return false;
    fields = filled;
    return fill(element, fields.element);
  }

  function readJson() {
    source.setCustomValidity("");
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
        Form: showForm,
        JSON: showJson,
      }),
    read,
  };
}

function isSame(a, b) {
  const inOrder = (_key, value) =>
    isObject(value) ? Object.fromEntries(Object.entries(value).sort(([x], [y]) => (x < y ? -1 : 1))) : value;
  return JSON.stringify(a, inOrder) === JSON.stringify(b, inOrder);
}
