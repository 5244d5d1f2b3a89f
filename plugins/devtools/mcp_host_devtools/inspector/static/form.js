// A form from a JSON schema. An editor is `{ element, read }`; `read` gives undefined if it is blank.
// Each is made with the value that it starts from, if there is one.

import { fill, folded, h, prose } from "./dom.js";
import { asText, isNumber, isObject, parse } from "./json.js";

const DEEPEST = 5;
const MOST_OPTIONS_SHOWN = 4;
const LONG_TEXT = /(^|_)(content|text|sql|query|body|code|script)$/;
let serial = 0;

/** `complete(name, typed)` resolves to suggestions for a field. */
export function schemaForm(schema, complete = null, value = {}) {
  const context = { root: schema, depth: 0, complete };
  const { element, read } = fields(simplify(schema, schema), context, value);
  return { element, read: () => read() ?? {} };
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
  return {
    element: folds ? grid(needed, rest()) : grid(editors),
    read() {
      const given = editors
        .map(({ name, read }) => [name, read()])
        .filter(([, v]) => v !== undefined);
      return given.length ? Object.fromEntries(given) : undefined;
    },
  };
}

function field(name, schema, required, context, value) {
  const { element, read } = editor(name, schema, context, value);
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
    return { element: group, read: () => read() ?? (required ? {} : undefined) };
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
  const empty = () => (required ? { array: [], object: {} }[typesOf(schema).join()] : undefined);
  return {
    element: h("div.field", {}, h("label", { htmlFor: id }, title), element, suggestions, about),
    read: () => read() ?? (isText && isEmptied ? "" : empty()),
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
    const newItem = (own) => orBlank(editor(name, item, inner, own), item);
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
  return { element, read: () => values[element.selectedIndex - 1] };
}

/** In a list, a blank text stays an item: leaving it out would move the cells after it. */
const orBlank = ({ element, read }, schema) => ({
  element,
  read: () => read() ?? (typesOf(schema).includes("string") ? "" : undefined),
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
    read() {
      const values = [...items].map((item) => item.read()).filter((value) => value !== undefined);
      return values.length ? values : undefined;
    },
  };
}

/** An object whose keys the user chooses. */
function pairs(name, schema, context, entries) {
  function newPair([ownKey, own] = []) {
    const key = typed(`${name} key`, { type: "string" }, context, ownKey);
    const value = orBlank(editor(`${name} value`, schema, context, own), schema);
    key.element.placeholder = "key";
    return {
      element: h("div.pair", {}, key.element, value.element),
      read: () => key.read() && [key.read(), value.read()],
    };
  }
  const { element, read } = list(name, newPair, entries);
  return { element, read: () => read() && Object.fromEntries(read()) };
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
    try {
      return element.value === "" ? undefined : decode(element.value, types);
    } catch (error) {
      element.setCustomValidity(numeric ? "Enter a number, such as 12 or 0.5." : error.message);
      return undefined;
    }
  };
  return { element, read };
}

/** Where text is allowed too, what is not JSON of another allowed type is text: 007 stays "007". */
function decode(text, types) {
  if (types.join() === "string") return text;
  const allows = (...names) => ["any", ...names].some((name) => types.includes(name));
  try {
    const value = parse(text);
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
