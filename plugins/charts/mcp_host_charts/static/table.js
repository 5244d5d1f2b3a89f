// One page of a table. Sorting and paging call show_table again, so they cover every row.

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const problem = element("p", { className: "warning", role: "alert" });
let lastAsked = 0;

function showTable({ arguments: given, columns, rows, row_count, page_size, warnings }) {
  async function load(changes, focusId) {
    const asked = ++lastAsked;
    try {
      const call = { name: "show_table", arguments: { ...given, ...changes } };
      const shown = shownBy(await request("tools/call", call));
      if (asked !== lastAsked) return;
      showTable(shown);
      document.getElementById(focusId).focus();
    } catch (error) {
      problem.textContent = error.message;
    }
  }

  function head({ name, is_number }, at) {
    const isSorted = given.sort === name;
    const order = given.descending ? "descending" : "ascending";
    const sort = { sort: name, descending: isSorted && !given.descending, offset: 0 };
    const id = `column-${at}`;
    return element(
      "th",
      { className: is_number ? "number" : "", ariaSort: isSorted ? order : null },
      element("button", { id, onclick: () => load(sort, id) }, name),
    );
  }

  const cell = (text, at) => element("td", { className: columns[at].is_number ? "number" : "" }, text);
  const turn = (id, offset, disabled) =>
    element("button", { id, disabled, onclick: () => load({ offset }, id) }, id);
  const [from, to] = [given.offset, given.offset + rows.length];
  const lastPage = Math.floor((row_count - 1) / page_size) * page_size;
  const count = (number) => number.toLocaleString();
  const place = rows.length ? `${count(from + 1)} to ${count(to)} of ${count(row_count)}` : "No rows";
  const table = element(
    "table",
    {},
    element("thead", {}, element("tr", {}, ...columns.map(head))),
    element("tbody", {}, ...rows.map((row) => element("tr", {}, ...row.map(cell)))),
  );
  problem.textContent = "";
  document.querySelector("main").replaceChildren(
    element("div", { className: "rows", tabIndex: 0 }, table),
    element(
      "nav",
      {},
      turn("First", 0, from === 0),
      turn("Previous", Math.max(0, from - page_size), from === 0),
      turn("Next", to, to >= row_count),
      turn("Last", lastPage, to >= row_count),
      element("span", { className: "quiet", role: "status" }, place),
    ),
    problem,
    ...warnings.map((warning) => element("p", { className: "warning" }, warning)),
  );
}

connect(showTable);
