// The arguments, the button, the progress and the result of one tool, resource or prompt.

import { ask } from "./api.js";
import { argumentsEditor } from "./arguments.js";
import { badge, duration, fill, h, note, prose } from "./dom.js";
import { isValid } from "./form.js";
import { resultView } from "./result.js";

export function runner({ kind, name, schema, verb, completes, widget, mayWrite }) {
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
      if (stopper.signal.aborted) {
        const bar = h("div.bar", {}, heading("Cancelled", "warn"));
        fill(output, bar, mayWrite && (await whatWasWritten(name, began)));
      } else {
        const bar = h("div.bar", {}, heading("Failed", "bad"));
        fill(output, bar, note("bad", "Error", prose(error.message)));
      }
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

/** A call that is cancelled as it ends may have written all the same. */
async function whatWasWritten(tool, began) {
  const seconds = (performance.now() - began) / 1000;
  const paths = await ask("writes", { tool, seconds }).catch(() => null);
  if (!paths)
    return note("warn", "Unknown", "It may have changed data first. Check before you run it again.");
  if (!paths.length) return note("info", "Nothing was written", "It stopped before it changed a file.");
  return note("warn", "Written", `It wrote ${paths.join(", ")} before it stopped.`);
}
