from functools import partial

import duckdb
import pytest

from mcp_host import ToolError
from mcp_host_duckdb.plugin import DuckDB


@pytest.fixture(scope="module")
def session(tmp_path_factory, open_session):
    with open_session(tmp_path_factory.mktemp("files")) as session:
        yield session


@pytest.fixture
def folder(session, tmp_path):
    (folder := session.root / tmp_path.name).mkdir()
    return folder


@pytest.fixture
def ask(session, folder):
    """Saves the content as a file, and queries it as the table t."""

    def ask(content, query="FROM t", name="t.csv", **more):
        file = folder / name
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return session.call("query_files", query=query, files={"t": str(file)}, **more)

    return ask


def types(result):
    return [column["type"] for column in result["columns"]]


def test_joins_files_of_every_format(session, folder):
    (folder / "sales.csv").write_text("id,price\n1,0.10\n1,0.20\n2,5\n")
    (folder / "names.tsv").write_text("id\tname\n1\tAda\n2\tBo\n")
    (folder / "towns.jsonl").write_text('{"id": 1, "at": {"town": "Oslo"}}\n')
    duckdb.sql("SELECT 1 AS id, 3 AS qty").write_parquet(str(folder / "stock.parquet"))
    files = {file.stem: str(file) for file in folder.iterdir()}
    query = """SELECT name, "at".town, sum(price * qty) FROM sales JOIN names USING (id)
        JOIN towns USING (id) JOIN stock USING (id) WHERE name = ? GROUP BY ALL"""
    result = session.call("query_files", query=query, files=files, parameters=["Ada"])
    assert (result["rows"], result.get("warnings")) == ([["Ada", "Oslo", "0.90"]], None)
    assert {file.stem for file in folder.iterdir()} == set(files)


def test_types_lose_nothing(ask):
    result = ask("zip,id,price,day,ok,none\n00501,9007199254740993,1.10,2024-03-01,true,\n")
    assert types(result) == ["VARCHAR", "BIGINT", "DECIMAL(18,2)", "DATE", "BOOLEAN", "VARCHAR"]
    assert result["rows"] == [["00501", "9007199254740993", "1.10", "2024-03-01", True, None]]


def test_a_late_decimal_is_not_rounded(ask):
    assert ask("n\n" + "1\n" * 30_000 + "0.5\n", "SELECT sum(n) FROM t")["rows"] == [["30000.5"]]


@pytest.mark.parametrize(
    "content",
    [
        b"name,total\nZo\xc3\xab,1234.50\nBo,2.25\n",
        "name;total\r\nZoë;1.234,50\r\nBo;2,25\r\n".encode("cp1252"),
        "name\ttotal\nZoë\t1234.50\nBo\t2.25\n".encode("utf-16"),
        '\ufeffSales report\n\nname,total\nZoë,"1,234.50"\n\nBo,2.25\n'.encode(),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_rows(ask, content):
    assert ask(content, "SELECT name, total FROM t")["rows"] == [["Zoë", "1234.50"], ["Bo", "2.25"]]


def test_a_sum_of_a_column_with_an_error_cell_is_a_question(ask):
    with pytest.raises(ToolError, match=r'"#DIV/0!".*options.t.unreadable_cells'):
        ask("n\n1\n2\n#DIV/0!\n", "SELECT sum(n) FROM t")


def test_a_column_with_other_cells_keeps_its_text_until_declared(ask):
    content = "n\n1\n2\n3\npending\n"
    result = ask(content)
    assert (types(result), result["rows"][-1]) == (["VARCHAR"], ["pending"])
    declared = ask(
        content, "SELECT sum(n) FROM t", options={"t": {"column_types": {"n": "integer"}}}
    )
    assert declared["rows"] == [[6]]
    assert '"pending"' in declared["warnings"][0]


DATES = "day,n\n01/02/2024,1\n03/03/2024,2\n"


@pytest.mark.parametrize(
    "query",
    [
        "FROM t",
        "SELECT min(month(day)) FROM t",
        "SELECT n FROM t WHERE day < '2024-01-15'",
        "SELECT n FROM t ORDER BY abs(day - DATE '2024-02-10'), n",
        "SELECT TRY_CAST(day AS VARCHAR) FROM t",
        "SELECT TRY(day) FROM t",
    ],
)
def test_ambiguous_dates_are_never_guessed(ask, query):
    with pytest.raises(ToolError, match=r"ambiguous.*options\.t\.date_formats"):
        ask(DATES, query)


def test_ambiguity_matters_only_where_the_answer_depends_on_it(ask):
    assert ask(DATES, "SELECT sum(n) FROM t")["rows"] == [[3]]
    assert ask(DATES, "SELECT n FROM t ORDER BY day")["rows"] == [[1], [2]]
    assert ask(DATES, "DESCRIBE t")["rows"][0][:2] == ["day", "DATE"]


@pytest.mark.parametrize(
    ("options", "first"),
    [
        ({"date_formats": {"day": "%d/%m/%Y"}}, "2024-02-01"),
        ({"date_formats": {"day": "%m/%d/%Y"}}, "2024-01-02"),
        ({"column_types": {"day": "string"}}, "01/02/2024"),
    ],
)
def test_options_settle_ambiguous_dates(ask, options, first):
    assert ask(DATES, options={"t": options})["rows"][0][0] == first


def test_ambiguous_numbers_need_their_separator(ask):
    content, query = "id;n\n1;1,234\n2;2,500\n", "SELECT sum(n) FROM t"
    with pytest.raises(ToolError, match=r"options\.t\.decimal_separator"):
        ask(content, query)
    assert ask(content, query, options={"t": {"decimal_separator": ","}})["rows"] == [["3.734"]]
    assert ask(content, query, options={"t": {"decimal_separator": "."}})["rows"] == [[3734]]


def test_the_files_warnings_are_passed_on(ask):
    [warning] = ask("item,n\na,1\nb,2\nTotal,3\n")["warnings"]
    assert warning.startswith("t: ")
    assert 'options.t.totals="keep"' in warning


@pytest.mark.parametrize("suffix", ["csv", "json"])
def test_odd_names_stay_names(ask, folder, suffix):
    content = '"a""b\'; --"\n1\n' if suffix == "csv" else '{"a\\"b\'; --": 1}'
    ask(content.replace("1", "2"), name=f"year=2024/it's 1.{suffix}")
    result = ask(content, name=f"year=2024/it's [1].{suffix}")
    assert ([c["name"] for c in result["columns"]], result["rows"]) == (["a\"b'; --"], [[1]])


def test_a_table_may_be_named_like_its_file(session, folder):
    (folder / "a.csv").write_text("n\n1\n")
    result = session.call(
        "query_files", query="FROM 'a.csv'", files={"a.csv": str(folder / "a.csv")}
    )
    assert result["rows"] == [[1]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_strings_stay_as_written(ask, encoding):
    content = '[{"d": "01-02-2024", "at": ["2024-01-01T10:00:00.123456789+02:00"], "s": "é"}]'
    result = ask(content.encode(encoding), name="t.json")
    assert result["rows"] == [["01-02-2024", ["2024-01-01T10:00:00.123456789+02:00"], "é"]]


def test_json_types_come_from_every_record(ask):
    content = '{"n": 1}\n' * 30_000 + '{"n": 0.5, "late": true}\n'
    result = ask(content, "SELECT sum(n), count(late) FROM t", name="t.jsonl")
    assert (result["rows"], result.get("warnings")) == ([["30000.5", 1]], None)


def test_json_keys_that_look_renamed_are_kept(ask):
    assert ask('{"id": 1, "id_1": 2}', name="t.json")["rows"] == [[1, 2]]


def test_json_values_of_mixed_types_keep_their_text(ask):
    assert ask('[{"n": 1}, {"n": "x"}]', name="t.json")["rows"] == [["1"], ["x"]]


def test_json_numbers_keep_every_digit(ask):
    result = ask('[{"n": 9007199254740993}, {"n": 0.5}]', name="t.json")
    assert result["rows"] == [["9007199254740993.0"], ["0.5"]]


@pytest.mark.parametrize(
    ("content", "name", "more", "message"),
    [
        ("", "t.csv", {}, "empty"),
        ("", "t.json", {}, "empty"),
        (
            '{"id": 1, "ID": 2}',
            "t.json",
            {"query": 'SELECT id, "ID" FROM t'},
            "differ only in case",
        ),
        ("n\n1\n", "t.csv", {"query": "FROM sales"}, "keys of files: t"),
        ("PAR1 cut short", "t.parquet", {}, "cannot be read as parquet"),
        ('{"n": 1', "t.json", {}, "not valid JSON"),
        ("{}", "t.json", {"options": {"t": {"delimiter": ";"}}}, "applies to delimited"),
        ("n\n1\n", "t.csv", {"options": {"u": {}}}, "not a table name"),
        ("n\n1\n", "t.csv", {"options": {"t": {"delimeter": ";"}}}, 'mean "delimiter"'),
        ("n\n1\n", "t.csv", {"output_file": "out.doc"}, "must end in"),
        ("n\n1\n", "t.csv", {"output_file": "../out.csv"}, "outside"),
    ],
)
def test_bad_input_is_explained(ask, content, name, more, message):
    with pytest.raises(ToolError, match=message):
        ask(content, name=name, **more)


def test_a_file_outside_the_roots_is_refused(session, tmp_path):
    (tmp_path / "private.csv").write_text("n\n1\n")
    with pytest.raises(ToolError, match="outside"):
        session.call("query_files", query="FROM t", files={"t": str(tmp_path / "private.csv")})


def test_output_has_every_row_and_the_reply_a_few(ask, folder):
    query = "SELECT code, range AS n FROM t, range(?) ORDER BY n"
    result = ask("code\n007\n", query, parameters=[20_000], output_file=str(folder / "out.csv"))
    assert (result["rows_written"], result["row_count"], result["truncated"]) == (20_000, 10, True)
    assert result["output_file"] == f"{folder.name}/out.csv"
    lines = (folder / "out.csv").read_text().splitlines()
    assert lines == ["code,n", *(f"007,{n}" for n in range(20_000))]
    assert sorted(file.name for file in folder.iterdir()) == ["out.csv", "t.csv"]


@pytest.mark.parametrize("columns", ["n", "n, n + 1 AS m"])
def test_a_row_of_nulls_survives_csv_output(ask, session, folder, columns):
    output = str(folder / "out.csv")
    saved = ask("k,n\na,1\nb,\nc,3\n", f"SELECT {columns} FROM t", output_file=output)
    assert session.call("query_files", query="FROM t", files={"t": output})["rows"] == saved["rows"]


def test_parquet_output_keeps_exact_sums(ask, session, folder):
    output = str(folder / "out.parquet")
    query = "SELECT sum(n), INTERVAL 1 MICROSECOND FROM t"
    ask("n\n9007199254740992\n1\n", query, output_file=output)
    result = session.call("query_files", query="FROM t", files={"t": output})
    assert result["rows"] == [["9007199254740993", "00:00:00.000001"]]


def test_output_replaces_only_when_told_and_only_on_success(ask, folder):
    output = {"output_file": str(folder / "t.csv")}
    with pytest.raises(ToolError, match="overwrite=true"):
        ask("n\n1\n", **output)
    with pytest.raises(ToolError, match="broken"):
        ask("n\n1\n", "SELECT error('broken') FROM t", overwrite=True, **output)
    assert [file.read_text() for file in folder.iterdir()] == ["n\n1\n"]
    ask("n\n1\n", "SELECT n + 1 AS n FROM t", overwrite=True, **output)
    assert (folder / "t.csv").read_text() == "n\n2\n"


def test_output_escapes_formulas_and_points_out_renamed_columns(ask, folder):
    result = ask("a\n=1+1\n-5\nx\n", "SELECT a, 1 AS a FROM t", output_file=str(folder / "o.tsv"))
    assert (folder / "o.tsv").read_text() == "a\ta_1\n'=1+1\t1\n-5\t1\nx\t1\n"
    assert "were numbered" in result["warnings"][0]
    assert result["warnings"][1].startswith("1 cell(s) got a leading apostrophe")


def test_a_read_only_server_writes_no_output(serve, tmp_path):
    session = serve(DuckDB, settings={"host.read_only": True})
    with pytest.raises(ToolError, match="--read-only"):
        session.call("query_files", query="SELECT 1", files={}, output_file="out.csv")
    assert not list(tmp_path.iterdir())


def test_files_join_the_databases_tables_which_are_opened_only_when_named(
    serve, tmp_path, make_database
):
    file = make_database(
        tmp_path / "shop.duckdb", "CREATE TABLE names AS SELECT 1 AS id, 'Ada' AS name"
    )
    (tmp_path / "t.csv").write_text("id;n\n1;2,5\n")
    session = serve(DuckDB, settings={"duckdb.lock_wait_seconds": 0})
    ask = partial(session.call, "query_files", files={"t": "t.csv"})
    join = "SELECT name, n FROM t JOIN names USING (id)"
    assert ask(query=join, output_file="out.csv")["rows"] == [["Ada", "2.5"]]
    with pytest.raises(ToolError, match=r"t, and those of shop.duckdb"):
        ask(query="FROM nmes")
    with duckdb.connect(file):
        assert ask(query="SELECT n FROM t")["rows"] == [["2.5"]]
        with pytest.raises(ToolError, match="open for writing"):
            ask(query=join)
