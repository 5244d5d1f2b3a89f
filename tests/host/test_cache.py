import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from mcp_host import Cache, ToolError


@pytest.fixture
def source(tmp_path):
    (tmp_path / "source.txt").write_text("one")
    return tmp_path / "source.txt"


@pytest.fixture
def cache(tmp_path):
    return Cache(tmp_path / "cache")


def copy_of(cache, source, **options):
    return (
        cache.entry("copy", source, lambda folder: shutil.copy(source, folder / "it"), **options)
        / "it"
    )


def test_an_entry_is_built_once_and_again_when_its_source_changes(cache, source):
    assert copy_of(cache, source) == copy_of(cache, source)
    before = source.stat()
    source.write_text("two")
    os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert copy_of(cache, source).read_text() == "two"
    assert [cache.stats()[key] for key in ("hits", "misses", "entries")] == [1, 2, 2]


def test_by_content_shares_an_entry_between_equal_files(cache, source):
    twin = source.with_name("twin.txt")
    twin.write_text("one")
    assert copy_of(cache, source, by_content=True) == copy_of(cache, twin, by_content=True)


@pytest.mark.parametrize("damaged", ["it", ".manifest.json"])
def test_a_damaged_entry_is_rebuilt(cache, source, damaged):
    copy_of(cache, source).with_name(damaged).write_text("[garbage")
    assert copy_of(cache, source).read_text() == "one"


def test_nothing_is_kept_of_a_source_that_changed_while_it_was_read(cache, source):
    with pytest.raises(ToolError, match="changed while"):
        cache.entry("copy", source, lambda folder: source.write_text("longer"))
    assert not [path for path in cache.folder.rglob("*") if path.is_file()]


def test_rivals_wait_for_one_build(tmp_path, source):
    builds = []

    def compute():
        builds.append(1)
        time.sleep(0.1)
        return {"n": 1}

    with ThreadPoolExecutor(4) as pool:
        values = list(
            pool.map(lambda _: Cache(tmp_path / "c").value("v", source, compute), range(4))
        )
    assert (values, builds) == ([{"n": 1}] * 4, [1])


def test_the_oldest_use_goes_first_and_nothing_in_recent_use(tmp_path):
    cache = Cache(tmp_path / "cache", max_bytes=3500, max_days=1, grace_seconds=60)

    def add(key, idle=0):
        folder = cache.entry("k", None, lambda new: (new / "f").write_bytes(b"x" * 1000), key=key)
        os.utime(folder, (time.time() - idle,) * 2)
        return folder

    expired = add("expired", idle=90_000)
    older, old = add("older", idle=500), add("old", idle=400)
    assert not expired.exists()
    add("older", idle=300)
    fresh = [add("a"), add("b")]
    assert (older.exists(), old.exists()) == (True, False)
    fresh += [add("c"), add("d")]
    assert all(folder.exists() for folder in fresh)
