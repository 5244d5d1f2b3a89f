"""Every example of every prompt, on the example database."""

import shutil

import pytest

from mcp_host_duckdb.plugin import DuckDB

ARGUMENTS = {
    "explore_database_schema": {"table": "file"},
    "system_status_check": {},
    "query_active_datasets": {},
    "explore_location_hierarchy": {"dataset_id": "ds0000000002"},
    "query_location_data": {},
    "analyze_cluster_files": {"cluster_id": "cl0000000001"},
}


def test_all_prompts_are_served(acoustic):
    assert list(acoustic.prompts()) == list(ARGUMENTS)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [*ARGUMENTS.items(), ("explore_database_schema", {}), ("explore_location_hierarchy", {})],
)
def test_every_example_finds_rows(acoustic, run_examples, name, arguments):
    assert all(run_examples(acoustic, acoustic.prompt(name, **arguments)))


def test_counts_keep_empty_datasets_and_drop_retired_rows(acoustic, run_examples):
    *_, counts = run_examples(acoustic, acoustic.prompt("query_active_datasets"))
    assert {name: (locations, clusters) for _, name, locations, clusters, _ in counts} == {
        "Fiordland kiwi survey": (3, 5),
        "Rakiura calls": (2, 2),
        "Held-out nights": (0, 0),
    }


def test_a_clusters_figures_are_right(acoustic, run_examples):
    prompt = acoustic.prompt("analyze_cluster_files", cluster_id="cl0000000001")
    [(files, _, night, day, unknown)], days, gaps = run_examples(acoustic, prompt)
    hours = [hour for hour in range(240) if hour % 50 != 49 and not 72 <= hour <= 119]
    assert (files, night + day, unknown) == (len(hours), len(hours) - 1, 1)
    assert (len(days), gaps[0]) == (8, ["2024-06-06 00:00:00", "2 days 01:00:00"])


def test_an_argument_stays_a_value(acoustic, run_examples):
    prompt = acoustic.prompt("analyze_cluster_files", cluster_id="x' OR '1'='1\n")
    assert run_examples(acoustic, prompt)[0][0][0] == 0


def test_ids_are_completed(acoustic):
    found = acoustic.complete("explore_location_hierarchy", "dataset_id", "ds")
    assert found == ["ds0000000001", "ds0000000002", "ds0000000003"]


def test_the_prompts_follow_the_schema(acoustic, serve, tmp_path, writer):
    file = shutil.copy(acoustic.root / "data" / "acoustic.duckdb", tmp_path)
    session = serve(DuckDB)
    with writer(file, "DROP TABLE file"):
        session.host.refresh()
        assert "query_location_data" in session.prompts()
    session.host.refresh()
    assert "query_location_data" not in session.prompts()
