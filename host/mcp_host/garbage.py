"""Python's garbage collector, tuned for a process that is ours alone."""

import atexit
import gc


def collect_less_garbage() -> None:
    """Imports and batches of rows make many objects and no cycles, and an exit frees all anyway."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
