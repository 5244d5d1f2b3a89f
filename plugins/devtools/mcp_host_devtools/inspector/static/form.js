// A form from a JSON schema. An editor is `{ element, read }`; `read` gives undefined if it is blank.
// Each is made with the value that it starts from, if there is one. Some have `blank`, which gives
// what they stand for where they cannot be left out.

import { fill, folded, h, prose } from "./dom.js";
import { asText, isNumber, isObject, parseTyped } from "./json.js";

const DEEPEST = 5;
const MOST_OPTIONS_SHOWN = 4;
const LONG_TEXT = /(^|_)(content|text|sql|query|body|code|script)$/;
const FILL_OR_REMOVE = "Fill this in, or remove its row.";
let serial = 0;

/** `complete(name, typed)` resolves to suggestions for a field. */
export function schemaForm(schema, complete = null, value = {}) {
  const context = { root: schema, depth: 0, complete };
  const { element, read, blank } = fields(simplify(schema, schema), context, value);
  return { element, read: () => read() ?? blank() };
}

/** Point at the first field that could not be read, unfolding what hides it. */
export function isValid(form) {
  const wrong = form.querySelector(":invalid");
  for (let at = wrong; at; at = at.parentElement) if (at.matches("details")) at.open = true;
  return form.reportValidity();
}

/** Follow a reference, and see through a union with null. */
function simplify(schema, root, depth = 0) {
  if (!isObject(schema) || depth > DEEPEST) return {};
  const { $ref, anyOf, oneOf, allOf, ...own } = schema;
  const branches = (anyOf ?? oneOf ?? allOf ?? []).filter((branch) => branch.type !== "null");
  const inner = $ref
    ? $ref
        .split("/")
        .slice(1)
        .reduce((node, key) => node?.[key], root)
    : branches[0];
  if (branches.length > 1)
    return { type: branches.flatMap((branch) => branch.type ?? "any"), ...own };
  return inner ? { ...simplify(inner, root, depth + 1), ...own } : own;
}

const typesOf = (schema) => [schema.type ?? "any"].flat().filter((type) => type !== "null");

/** Not `??`, since null is a value. */
function readOr(read, blank) {
  const value = read();
  return value === undefined && blank ? blank() : value;
}

function fields(schema, context, value) {
  const editors = Object.entries(schema.properties ?? {}).map(([name, part]) => {
    const required = schema.required?.includes(name) ?? false;
    const own = isObject(value) && Object.hasOwn(value, name) ? value[name] : undefined;
    const made = field(name, simplify(part, context.root), required, context, own);
    return { name, required, isSet: own !== undefined, ...made };
  });
  const { true: needed = [], false: optional = [] } = Object.groupBy(
    editors,
    ({ required }) => required,
  );
  const grid = (group, ...more) =>
    h(
      "div.fields",
      {},
      group.map(({ element }) => element),
      more,
    );
  const folds = needed.length > 0 && optional.length > MOST_OPTIONS_SHOWN;
  const title = `Optional: ${optional.map(({ name }) => name).join(", ")}`;
  const open = optional.some(({ isSet }) => isSet);
  const rest = () => Object.assign(folded(title, grid(optional)), { open });
  const whole = () =>
    Object.fromEntries(
      editors
        .map(({ name, required, read, blank }) => [name, readOr(read, required && blank)])
        .filter(([, own]) => own !== undefined),
    );
  const isFilled = () => editors.filter(({ read }) => read() !== undefined).length > 0;
  return {
    element: folds ? grid(needed, rest()) : grid(editors),
    read: () => (isFilled() ? whole() : undefined),
    blank: whole,
  };
}

function field(name, schema, required, context, value) {
  const { element, read, blank } = editor(name, schema, context, value);
  const id = `field-${++serial}`;
  const title = [
    h("span.name", {}, name),
    h("span.type", {}, typesOf(schema).join(" or ")),
    required && h("span.required", {}, "required"),
  ];
  const about =
    schema.description && h("p.about", { id: `${id}-about` }, prose(schema.description));
  if (element.matches(".fields")) {
    const open = required || value !== undefined;
    const group = h("details.field", { open }, h("summary", {}, title), about, element);
    return { element: group, read, blank };
  }
  const control = element.matches(".list") ? element.lastChild : element;
  Object.assign(control, { id, ariaRequired: String(required) });
  if (about) control.setAttribute("aria-describedby", about.id);
  const suggestions =
    element.matches("input") && context.complete && suggest(element, name, context);
  const isText = typesOf(schema).join() === "string" && !element.matches("select");
  // Blank text is sent only where someone made it blank.
  let isEmptied = value === "";
  if (isText && required) {
    element.required = context.depth === 0 && !isEmptied;
    element.addEventListener("input", () => ([element.required, isEmptied] = [false, true]));
  }
  return {
    element: h("div.field", {}, h("label", { htmlFor: id }, title), element, suggestions, about),
    read: () => readOr(read, isText && isEmptied && blank),
    blank: isText ? null : blank,
  };
}

function editor(name, schema, context, value) {
  const type = typesOf(schema).join();
  const inner = { ...context, depth: context.depth + 1, complete: null };
  const values = schema.enum ?? ("const" in schema ? [schema.const] : null);
  if (values || type === "boolean") return choice(name, values ?? [true, false], schema, value);
  if (context.depth < DEEPEST && schema.properties) return fields(schema, inner, value);
  if (context.depth < DEEPEST && type === "array" && isObject(schema.items)) {
    const item = simplify(schema.items, context.root);
    const newItem = (own) => asItem(editor(name, item, inner, own), item);
    return list(name, newItem, Array.isArray(value) ? value : []);
  }
  if (context.depth < DEEPEST && type === "object" && schema.additionalProperties?.type) {
    const entries = isObject(value) ? Object.entries(value) : [];
    return pairs(name, simplify(schema.additionalProperties, context.root), inner, entries);
  }
  return typed(name, schema, context, value);
}

function choice(name, values, schema, value) {
  const unset = schema.default == null ? "" : `default: ${asText(schema.default)}`;
  const options = [unset, ...values.map(asText)].map((text) => h("option", {}, text));
  const element = h("select", { name, ariaLabel: name }, options);
  element.selectedIndex = values.indexOf(value) + 1;
  const read = () => {
    element.setCustomValidity("");
    return values[element.selectedIndex - 1];
  };
  return { element, read };
}

/** Every row that is shown is sent. One that is blank, and cannot be, stops the call. */
const asItem = ({ element, read, blank }, schema) => ({
  element,
  read() {
    const value = readOr(read, typesOf(schema).includes("string") && !schema.enum ? () => "" : blank);
    if (value === undefined && element.validity.valid) element.setCustomValidity(FILL_OR_REMOVE);
    return value;
  },
});

function list(name, newItem, values) {
  const items = new Set();
  const rows = h("div.rows");
  const add = (value) => {
    const item = newItem(value);
    const drop = () => {
      items.delete(item);
      row.remove();
      adder.focus();
    };
    const remover = h(
      "button.plain",
      { type: "button", ariaLabel: `Remove from ${name}`, onclick: drop },
      "×",
    );
    const row = h("div.row", {}, item.element, remover);
    items.add(item);
    rows.append(row);
    return row;
  };
  const onclick = () => add().querySelector("input, select, textarea, button").focus();
  values.forEach((value) => add(value));
  const adder = h(
    "button.add",
    { type: "button", ariaLabel: `Add to ${name}`, onclick },
    "+ Add",
  );
  return {
    element: h("div.list", {}, rows, adder),
    read: () => (items.size ? [...items].map((item) => item.read()) : undefined),
    blank: () => [],
  };
}

/** An object whose keys the user chooses. */
function pairs(name, schema, context, entries) {
  const taken = new Set();
  function newPair([ownKey, own] = []) {
    const key = typed(`${name} key`, { type: "string" }, context, ownKey);
    const value = asItem(editor(`${name} value`, schema, context, own), schema);
    key.element.placeholder = "key";
    function read() {
      const text = key.read();
      if (text === undefined) key.element.setCustomValidity(FILL_OR_REMOVE);
      else if (taken.has(text)) key.element.setCustomValidity("Another row has this key.");
      taken.add(text);
      return [text ?? "", value.read()];
    }
    return { element: h("div.pair", {}, key.element, value.element), read };
  }
  const rows = list(name, newPair, entries);
  function read() {
    taken.clear();
    const given = rows.read();
    return given && Object.fromEntries(given);
  }
  return { element: rows.element, read, blank: () => ({}) };
}

function typed(name, schema, context, value) {
  const types = typesOf(schema);
  const numeric = types.every((type) => type === "integer" || type === "number");
  const long = !numeric && LONG_TEXT.test(name);
  const hint = { object: "{ JSON }", array: "[ JSON ]" }[types.join()] ?? "";
  // A textarea, since an input drops the line breaks of what is pasted into it.
  const element = h(numeric || context.complete ? "input" : long ? "textarea.long" : "textarea", {
    name,
    ariaLabel: name,
    value: value === undefined ? "" : asText(value),
    rows: long ? 3 : 1,
    spellcheck: false,
    autocapitalize: "off",
    autocomplete: "off",
    placeholder: schema.default == null ? hint : asText(schema.default),
    oninput: () => element.setCustomValidity(""),
    onkeydown(event) {
      const alone = !(event.shiftKey || event.ctrlKey || event.metaKey || event.isComposing);
      if (event.key === "Enter" && alone && !long && !element.value.includes("\n")) {
        event.preventDefault();
        element.form.requestSubmit();
      }
    },
  });
  const read = () => {
    element.setCustomValidity("");
    try {
      return element.value === "" ? undefined : decode(element.value, types);
    } catch (error) {
      const isPlain = numeric && !(error instanceof RangeError);
      element.setCustomValidity(isPlain ? "Enter a number, such as 12 or 0.5." : error.message);
      return undefined;
    }
  };
  const blank = () => ({ string: "", array: [], object: {} })[types.join()];
  return { element, read, blank };
}

/** Where text is allowed too, what is not JSON of another allowed type is text: 007 stays "007". */
function decode(text, types) {
  if (types.join() === "string") return text;
  const allows = (...names) => ["any", ...names].some((name) => types.includes(name));
  try {
    const value = parseTyped(text);
    const kind = isNumber(value) ? "number" : Array.isArray(value) ? "array" : typeof value;
    const exact = kind !== "number" || !allows("string") || asText(value) === text;
    if (value !== null && exact && allows(kind, kind === "number" && "integer")) return value;
    throw new Error(`Enter JSON of the type ${types.join(" or ")}.`);
  } catch (error) {
    if (allows("string")) return text;
    throw error;
  }
}

function suggest(input, name, { complete }) {
  const options = h("datalist", { id: `${input.id}-options` });
  const update = async () => {
    const text = input.value;
    const values = await complete(name, text).catch(() => []);
    if (text === input.value)
      fill(
        options,
        values.map((value) => h("option", { value })),
      );
  };
  input.setAttribute("list", options.id);
  input.addEventListener("focus", update);
  input.addEventListener("input", update);
  return options;
}
