"""Prompts for an acoustic-monitoring (Skraak) database: dataset, location, cluster, file."""

from collections.abc import Callable
from dataclasses import dataclass

from mcp_host import Context, ToolError
from mcp_host_duckdb.prompts import example, steps
from mcp_host_duckdb.queries import Query
from mcp_host_duckdb.tables import Database

_RULES = (
    "Run the SQL with execute_sql. Rows are retired, not deleted, so filter every table with "
    "active = true. Pass values as parameters for ? marks, never inside the SQL."
)


@dataclass(frozen=True)
class AcousticPrompts:
    database: Database

    def query_active_datasets(self) -> str:
        """List the active datasets and how much each holds."""
        return steps(
            f"Summarise the active datasets. {_RULES}",
            example(
                "List them.",
                """
                SELECT id, name, type, description
                FROM dataset
                WHERE active = true
                ORDER BY type, name""",
            ),
            example(
                "Keep one type: organise, test or train.",
                "SELECT id, name FROM dataset WHERE active = true AND type = ? ORDER BY name",
                "organise",
            ),
            example(
                "Count what each holds. LEFT JOIN keeps empty datasets, as long as the filters of "
                "the joined tables stay in ON. COUNT(DISTINCT) undoes the repeats that joins make.",
                """
                SELECT d.id, d.name,
                       COUNT(DISTINCT l.id) AS locations,
                       COUNT(DISTINCT c.id) AS clusters,
                       COUNT(DISTINCT f.id) AS files
                FROM dataset d
                LEFT JOIN location l ON l.dataset_id = d.id AND l.active = true
                LEFT JOIN cluster c ON c.location_id = l.id AND c.active = true
                LEFT JOIN file f ON f.cluster_id = c.id AND f.active = true
                WHERE d.active = true
                GROUP BY d.id, d.name
                ORDER BY files DESC, d.name""",
            ),
            "Report the datasets by type, and point out any that are empty.",
        )

    def explore_location_hierarchy(self, dataset_id: str = "") -> str:
        """Walk from datasets through their locations to clusters of recordings.

        Args:
            dataset_id: One dataset; all if left out.
        """
        only, values = "", []
        if dataset_id:
            only, values = " AND d.id = ?", [dataset_id]
        return steps(
            f"Show how the recordings are organised: dataset, location, cluster, file. {_RULES}",
            example(
                "Count clusters and files by location. LEFT JOIN keeps locations that have none; "
                "COUNT(DISTINCT) counts a cluster once, not once for each of its files.",
                f"""
                SELECT d.name AS dataset, l.id, l.name AS location,
                       COUNT(DISTINCT c.id) AS clusters,
                       COUNT(DISTINCT f.id) AS files
                FROM dataset d
                JOIN location l ON l.dataset_id = d.id AND l.active = true
                LEFT JOIN cluster c ON c.location_id = l.id AND c.active = true
                LEFT JOIN file f ON f.cluster_id = c.id AND f.active = true
                WHERE d.active = true{only}
                GROUP BY d.name, l.id, l.name
                ORDER BY d.name, l.name""",
                *values,
            ),
            example(
                "List the clusters, with the time that each covers.",
                f"""
                SELECT l.name AS location, c.id AS cluster_id, COUNT(f.id) AS files,
                       MIN(f.timestamp_local) AS first_file, MAX(f.timestamp_local) AS last_file
                FROM dataset d
                JOIN location l ON l.dataset_id = d.id AND l.active = true
                JOIN cluster c ON c.location_id = l.id AND c.active = true
                LEFT JOIN file f ON f.cluster_id = c.id AND f.active = true
                WHERE d.active = true{only}
                GROUP BY l.name, c.id
                ORDER BY l.name, first_file""",
                *values,
            ),
            "Present the hierarchy as a tree with its counts.",
        )

    def query_location_data(self) -> str:
        """Find recording locations, and compare how much was recorded at each."""
        return steps(
            f"Describe where the recordings were made. {_RULES}",
            example(
                "Find the locations in an area. These bounds of latitude and longitude take in "
                "the whole world; narrow them.",
                """
                SELECT l.id, l.name, d.name AS dataset, l.latitude, l.longitude
                FROM location l
                JOIN dataset d ON d.id = l.dataset_id AND d.active = true
                WHERE l.active = true
                  AND l.latitude BETWEEN ? AND ? AND l.longitude BETWEEN ? AND ?
                ORDER BY l.latitude DESC""",
                *(-90, 90, -180, 180),
            ),
            example(
                "Compare the effort. Durations are in seconds, and FILTER makes an aggregate "
                "conditional.",
                """
                SELECT l.id, l.name, COUNT(DISTINCT c.id) AS clusters,
                       ROUND(COALESCE(SUM(f.duration), 0) / 3600, 1) AS hours,
                       COUNT(f.id) FILTER (WHERE f.maybe_solar_night) AS night_files
                FROM location l
                JOIN dataset d ON d.id = l.dataset_id AND d.active = true
                LEFT JOIN cluster c ON c.location_id = l.id AND c.active = true
                LEFT JOIN file f ON f.cluster_id = c.id AND f.active = true
                WHERE l.active = true
                GROUP BY l.id, l.name
                ORDER BY hours DESC, l.name""",
            ),
            "Report the best and the least covered locations.",
        )

    def analyze_cluster_files(self, cluster_id: str) -> str:
        """Analyse the recordings of one cluster: totals, night and day, and gaps.

        Args:
            cluster_id: The cluster's id.
        """
        return steps(
            f"Analyse the recordings of one cluster. {_RULES}",
            example(
                "Get the totals with conditional aggregates. A NULL is neither night nor day.",
                """
                SELECT COUNT(*) AS files, ROUND(SUM(duration) / 3600, 2) AS hours,
                       COUNT(*) FILTER (WHERE maybe_solar_night) AS night_files,
                       COUNT(*) FILTER (WHERE NOT maybe_solar_night) AS day_files,
                       COUNT(*) FILTER (WHERE maybe_solar_night IS NULL) AS unknown_files
                FROM file
                WHERE cluster_id = ? AND active = true""",
                cluster_id,
            ),
            example(
                "Group by day with DATE_TRUNC. If timestamp_local has a time zone, days are in "
                "UTC unless you write timestamp_local AT TIME ZONE with the site's zone.",
                """
                SELECT DATE_TRUNC('day', timestamp_local) AS day, COUNT(*) AS files,
                       SUM(CASE WHEN maybe_solar_night THEN duration ELSE 0 END) AS night_seconds
                FROM file
                WHERE cluster_id = ? AND active = true
                GROUP BY day
                ORDER BY day""",
                cluster_id,
            ),
            example(
                "Find the longest gaps between the starts of recordings.",
                """
                SELECT timestamp_local AS resumed,
                       timestamp_local - LAG(timestamp_local) OVER (ORDER BY timestamp_local) AS gap
                FROM file
                WHERE cluster_id = ? AND active = true
                ORDER BY gap DESC NULLS LAST
                LIMIT 5""",
                cluster_id,
            ),
            "Report the coverage, the share of night, and any gap that suggests a failed recorder.",
        )

    def id_completer(self, table: str) -> Callable[[str], list[str]]:
        """Completes the id of an active row."""

        def complete(typed: str) -> list[str]:
            text = (
                f"SELECT CAST(id AS VARCHAR) AS text FROM {table} "
                "WHERE active AND contains(lower(text), lower(?)) ORDER BY text"
            )
            try:
                result = self.database.query(Query(text, [typed], 1000), Context())
            except ToolError:
                return []
            return [row[0] for row in result["rows"]]

        return complete
