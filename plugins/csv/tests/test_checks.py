import pytest

from mcp_host import ToolError

PEOPLE = """\
Staff list

id,born,role,active,note
1,25/01/1990,dev,true,"two
lines"
2,31/02/1990,ops,1,
2,03/04/1991,boss,maybe,

1.5,,dev,0,
NA,01/01/2000,dev
"""
SCHEMA = {
    "id": {"type": "integer", "required": True, "unique": True},
    "born": {"type": "date", "format": "%d/%m/%Y", "required": True},
    "role": {"allowed_values": ["dev", "ops"]},
    "active": {"type": "boolean"},
    "email": {"required": True},
    "phone": {},
}


def test_validation_finds_each_kind_of_issue_with_its_line(call, write, either_storage):
    result = call("validate_csv", path=write(PEOPLE), schema=SCHEMA)
    absent, *issues = result["issues"]
    assert (absent["row"], "column" in absent, '"email"' in absent["message"]) == (
        None,
        False,
        True,
    )
    assert [(i["row"], i.get("column"), i["message"]) for i in issues] == [
        (6, "born", 'not a valid date in the format %d/%m/%Y: "31/02/1990"'),
        (7, "id", 'duplicate value: "2"'),
        (7, "role", 'not an allowed value: "boss"'),
        (7, "active", 'not a valid boolean: "maybe"'),
        (9, "id", 'not a valid integer: "1.5"'),
        (9, "born", "required value is missing"),
        (10, None, "malformed row: it has 3 of 5 cells"),
        (10, "id", 'not a valid integer: "NA"'),
    ]
    assert all(issue["row"] == issue["line"] for issue in issues)
    assert (result["valid"], result["issue_count"]) == (False, 9)
    assert '"phone"' in result["warnings"][0]
    few = call("validate_csv", path="data.csv", schema=SCHEMA, issue_limit=2)
    assert (few["issue_count"], few["issues"]) == (9, result["issues"][:2])


def test_a_good_file_is_valid(call, sales):
    schema = {
        "id": {"type": "integer", "unique": True},
        "amount": {"type": "decimal"},
        "day": {"type": "date"},
    }
    assert call("validate_csv", path=sales, schema=schema) == {
        "valid": True,
        "issue_count": 0,
        "issues": [],
        "warnings": [],
    }


def test_a_column_of_the_wrong_kind_fails_in_every_row(call, sales):
    for kind in ("integer", "decimal", "date", "boolean"):
        assert (
            call("validate_csv", path=sales, schema={"region": {"type": kind}})["issue_count"] == 5
        )


def test_comparison_by_key(call, write, either_storage):
    old = write("k,j,a,b\n07,x,1,\n7,x,2,q\n8,x,3,z\n,x,4,z\n", "old.csv")
    new = write("j;b;a;k;extra\nx;1;;07;\nx;q;2;7;\nx;z;3;9;\nx;z;4;;\n", "new.csv")
    result = call("compare_csv", left_path=old, right_path=new, key_columns=["k", "j"])
    assert [result[f"{kind}_rows"] for kind in ("added", "removed", "changed", "unchanged")] == [
        1,
        1,
        1,
        2,
    ]
    [difference] = result["differences"]
    assert difference["key"] == {"k": "07", "j": "x"}
    assert (difference["left"]["a"], difference["right"]["a"]) == ("1", "")
    assert (result["added_keys"], result["removed_keys"]) == (
        [{"k": "9", "j": "x"}],
        [{"k": "8", "j": "x"}],
    )
    assert "extra" in result["warnings"][0]


def test_a_duplicate_key_is_shown(call, sales):
    with pytest.raises(
        ToolError, match=r'{"code": "007"} occurs 2 times in sales.csv, as on lines 2 and 6'
    ):
        call("compare_csv", left_path=sales, right_path=sales, key_columns=["code"])


def test_allowed_values_follow_the_rules_type(call, write):
    path = write("a,b\nTRUE,1.0\n0,2\n")
    typed = {
        "a": {"type": "boolean", "allowed_values": [True, False]},
        "b": {"type": "integer", "allowed_values": [1, 2]},
    }
    assert call("validate_csv", path=path, schema=typed)["valid"]
    assert (
        call("validate_csv", path=path, schema={"b": {"allowed_values": ["1", "2"]}})["issue_count"]
        == 1
    )
