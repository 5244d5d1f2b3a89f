// One page of a table. Sorting and paging call show_table again, so they cover every row.

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const problem = element("p", { className: "warning", role: "alert" });
let lastAsked = 0;

/** Long cells make a page shorter. One that is to reach the row `end` then starts later. */
async function fetchPage(given, end) {
  const page = await fetchData("show_table", given);
  const offset = Math.min(end, page.row_count) - page.rows.length;
  return page.rows.length && offset > given.offset ? fetchPage({ ...given, offset }, end) : page;
}

function showTable({ arguments: given, columns, rows, row_count, page_size, warnings }) {
  async function load(changes, focusId, end = 0) {
    const asked = ++lastAsked;
    try {
      const page = await fetchPage({ ...given, ...changes }, end);
      if (asked !== lastAsked) return;
      const { scrollLeft } = document.querySelector(".rows");
      showTable(page);
      document.querySelector(".rows").scrollLeft = scrollLeft;
      document.getElementById(focusId).focus({ preventScroll: true });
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
  // Not `disabled`, which would drop the keyboard's focus.
  function turn(id, offset, isOff, end) {
    const onclick = () => isOff || load({ offset }, id, end);
    return element("button", { id, ariaDisabled: isOff, onclick }, id);
  }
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
      turn("Previous", Math.max(0, from - page_size), from === 0, from),
      turn("Next", to, to >= row_count),
      turn("Last", lastPage, to >= row_count, row_count),
      element("span", { className: "quiet", role: "status" }, place),
    ),
    problem,
    ...warnings.map((warning) => element("p", { className: "warning" }, warning)),
  );
}

/** The few rows that the model got, for a client that gives no more. */
function firstRows({ columns, rows, row_count, warnings }, given) {
  const heads = columns.map((name) => ({ name }));
  const page = { arguments: { offset: 0, ...given }, columns: heads, page_size: rows.length || 1 };
  return { ...page, rows, row_count, warnings };
}

async function showResult(result, given) {
  if (result._meta?.[META_KEY]) return showTable(result._meta[META_KEY]);
  try {
    showTable(await fetchData("show_table", given));
  } catch (error) {
    showTable(firstRows(dataOf(result), given));
    problem.textContent = error.message;
  }
}

connect(showResult);
