"""Make an example acoustic-monitoring database. Its data is invented, and the same every time.

Usage: python examples/make_database.py [FILE]
"""

import argparse
import tempfile
from pathlib import Path

import duckdb

DEFAULT = Path(__file__).resolve().parent / "data" / "acoustic.duckdb"

SCHEMA = """
CREATE TYPE dataset_type AS ENUM ('organise', 'test', 'train');
CREATE TABLE dataset (
    id VARCHAR PRIMARY KEY,
    name VARCHAR NOT NULL,
    type dataset_type NOT NULL,
    description VARCHAR,
    active BOOLEAN NOT NULL DEFAULT true
);
CREATE TABLE location (
    id VARCHAR PRIMARY KEY,
    dataset_id VARCHAR NOT NULL REFERENCES dataset (id),
    name VARCHAR NOT NULL,
    latitude DECIMAL(10, 7) NOT NULL,
    longitude DECIMAL(10, 7) NOT NULL,
    active BOOLEAN NOT NULL DEFAULT true
);
CREATE TABLE cluster (
    id VARCHAR PRIMARY KEY,
    location_id VARCHAR NOT NULL REFERENCES location (id),
    name VARCHAR NOT NULL,
    active BOOLEAN NOT NULL DEFAULT true
);
CREATE TABLE file (
    id VARCHAR PRIMARY KEY,
    cluster_id VARCHAR NOT NULL REFERENCES cluster (id),
    duration DECIMAL(7, 3) NOT NULL,
    timestamp_local TIMESTAMP NOT NULL,
    maybe_solar_night BOOLEAN,
    active BOOLEAN NOT NULL DEFAULT true
);
COMMENT ON TABLE dataset IS 'A survey. In every table, active = false retires a row.';
COMMENT ON TABLE location IS 'A place where a recorder stood.';
COMMENT ON TABLE cluster IS 'One deployment of a recorder at a location.';
COMMENT ON TABLE file IS 'One audio recording.';
COMMENT ON COLUMN file.duration IS 'Seconds.';
COMMENT ON COLUMN file.maybe_solar_night IS 'Between sunset and sunrise; NULL if not worked out.';
"""

# There are retired rows, an empty dataset, an unused location and a gap, for queries to get right.
DATA = """
INSERT INTO dataset VALUES
    ('ds0000000001', 'Fiordland kiwi survey', 'organise', 'Winter listening stations', true),
    ('ds0000000002', 'Rakiura calls', 'train', 'Recordings for a call classifier', true),
    ('ds0000000003', 'Held-out nights', 'test', 'Not yet filled', true),
    ('ds0000000004', 'Pilot study', 'organise', 'Superseded', false);
INSERT INTO location VALUES
    ('lo0000000001', 'ds0000000001', 'Beech ridge', -45.4102, 167.2051, true),
    ('lo0000000002', 'ds0000000001', 'River flat', -45.4377, 167.2519, true),
    ('lo0000000003', 'ds0000000001', 'Tussock basin', -45.3921, 167.1804, true),
    ('lo0000000004', 'ds0000000002', 'Dune edge', -46.9213, 167.7765, true),
    ('lo0000000005', 'ds0000000002', 'Old hut', -46.8954, 168.0142, false),
    ('lo0000000006', 'ds0000000004', 'Car park', -45.4148, 167.7181, true),
    ('lo0000000007', 'ds0000000002', 'North saddle', -46.7702, 167.8833, true);
INSERT INTO cluster
    SELECT format('cl{:010}', n), format('lo{:010}', (n + 1) // 2),
           CASE n % 2 WHEN 1 THEN 'June' ELSE 'July' END, n <> 6
    FROM range(1, 13) clusters(n);
INSERT INTO file
    SELECT format('fi{:04}{:06}', n, hour), format('cl{:010}', n),
           CASE WHEN hour % 17 = 0 THEN 412.5 ELSE 895 END,
           make_timestamp(2024, 7 - n % 2, 1, 0, 0, 0) + to_hours(hour),
           CASE WHEN hour % 101 <> 100 THEN hour % 24 NOT BETWEEN 8 AND 17 END,
           hour % 50 <> 49
    FROM range(1, 13) clusters(n), range(24 * 21) hours(hour)
    WHERE hour < 24 * (9 + n) AND NOT (n = 1 AND hour BETWEEN 72 AND 119);
"""


def make(file: Path) -> None:
    """The file appears whole or not at all."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=file.parent, prefix=".") as folder:
        draft = Path(folder, file.name)
        # DuckDB 1 cannot open a file in the default format.
        with duckdb.connect(draft, config={"storage_compatibility_version": "v1.0.0"}) as database:
            database.execute(SCHEMA + DATA)
        draft.replace(file)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Make an example acoustic-monitoring database.")
    parser.add_argument("file", nargs="?", type=Path, default=DEFAULT)
    target = parser.parse_args().file
    if target.exists():
        parser.error(f"{target} already exists. Remove it, or name another file.")
    make(target)
