"""Work that ignores cancellation can neither get around the limits nor stop the server."""

import asyncio
import queue
import threading

import pytest

from mcp_host import Cancelled, Context
from mcp_host.calls import runner
from mcp_host.calls.runner import BusyError, Channel, Runner
from mcp_host.loading.settings import HostSettings


async def abandon(calls, release):
    started = threading.Event()
    task = asyncio.create_task(
        calls.run("deaf", lambda _: (started.set(), release.wait(30)), Channel())
    )
    await asyncio.to_thread(started.wait, 30)
    task.cancel()
    await asyncio.wait([task])


def test_a_callback_that_comes_too_late_may_still_wait_for_the_work():
    context, ended, seen = Context(), threading.Event(), queue.SimpleQueue()
    context.cancel()
    with pytest.raises(Cancelled), context.on_cancel(lambda: seen.put(ended.wait(10))):
        pytest.fail("The block ran although the call was cancelled.")
    ended.set()
    assert seen.get(timeout=30)


def test_cancelled_work_keeps_its_slot_until_it_ends(monkeypatch):
    monkeypatch.setattr(runner, "_WIND_DOWN_SECONDS", 600)

    async def scenario():
        calls, release = Runner(HostSettings(max_concurrent_calls=1)), threading.Event()
        await abandon(calls, release)
        asyncio.get_running_loop().call_later(0.1, release.set)
        return await asyncio.wait_for(calls.run("next", lambda _: release.is_set(), Channel()), 30)

    assert asyncio.run(scenario())


def test_work_that_hangs_gives_up_its_slot_but_cannot_pile_up(monkeypatch):
    monkeypatch.setattr(runner, "_WIND_DOWN_SECONDS", 0)

    async def scenario():
        calls, release = Runner(HostSettings(max_concurrent_calls=1)), threading.Event()
        for _ in range(64):
            await abandon(calls, release)
        with pytest.raises(BusyError, match="64 cancelled calls"):
            await calls.run("refused", str, Channel())
        release.set()
        while calls.stuck:
            await asyncio.sleep(0.01)
        return await calls.run("served", lambda _: "again", Channel())

    assert asyncio.run(scenario()) == "again"
