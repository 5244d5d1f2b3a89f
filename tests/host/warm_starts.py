"""Starts the tests' servers as forks of a Python that has already imported the libraries.

Importing the SDK takes over a second, and the tests start hundreds of servers. A fork is a real
child, with its own pipes, folder, variables and exit code, and it imports all our own code anew.
This needs Linux. Elsewhere, and with `pytest --cold-starts`, every process starts as usual.
"""

import ctypes
import gc
import importlib
import inspect
import os
import pickle
import re
import runpy
import socket
import subprocess
import sys
import sysconfig
import threading
from contextlib import contextmanager
from typing import NamedTuple

_LIBRARIES = (
    "click",
    "docstring_parser",
    "filelock",
    "importlib_metadata",
    "jsonschema",
    "mcp.server.stdio",
    "platformdirs",
    "pluggy",
    "psutil",
    "uvicorn",
)
_AGENT_LIBRARIES = ("langchain.agents", "langchain_openai", "openai.resources.chat")

_SCRIPTS = {os.path.join(sysconfig.get_path("scripts"), name) for name in ("mcp-host", "csv-agent")}
_OURS = re.compile(r"(-P )?-m mcp_host |\S+(_server\.py|/mcp-host|/csv-agent)\b")
_AGENT = re.compile(r"(-P )?-m mcp_host agent\b|\S+/csv-agent\b")
_DEV = re.compile(r"(-P )?-m mcp_host dev\b")
_READ_AT_START = re.compile(r"PYTHON(?!PATH$)|LANG$|LC_|LD_|TZ$")
_WATCHING_THE_START = {"PYTHONPROFILEIMPORTTIME", "COVERAGE_PROCESS_CONFIG"}
_PIPE_ENDS = ("p2cread", "p2cwrite", "c2pread", "c2pwrite", "errread", "errwrite")
_MESSAGE_BYTES = 1 << 17
_SET_CHILD_SUBREAPER = 36


class Launch(NamedTuple):
    words: list[str]
    """What follows `python`."""
    folder: str
    variables: dict[str, str]
    has_own_session: bool

    @property
    def needs(self):
        """What the Python that it is forked from must have: libraries, and variables."""
        libraries = _LIBRARIES
        if _AGENT.match(" ".join(self.words)):
            libraries += _AGENT_LIBRARIES
        early = [pair for pair in self.variables.items() if _READ_AT_START.match(pair[0])]
        return libraries, frozenset(early)


class WarmStarts:
    """Once installed, `subprocess` and all that builds on it fork the servers."""

    def __init__(self, only=None):
        """`only` is the socket of a warm Python that is to fork them all."""
        self._start_cold = subprocess.Popen._execute_child
        self._only = only
        self._sockets = {}
        self._pythons = []
        self._lock = threading.Lock()

    def install(self):
        signature = inspect.signature(self._start_cold)

        def start(process, *arguments):
            given = signature.bind(process, *arguments).arguments
            launch = _launch_of(given)
            if launch is None:
                return self._start_cold(process, *arguments)
            ends = [given["p2cread"], given["c2pwrite"], given["errwrite"]]
            streams = [own if end == -1 else end for own, end in enumerate(ends)]
            process.pid, process._child_created = self._fork(launch, streams), True
            process._close_pipe_fds(*(given[name] for name in _PIPE_ENDS))

        subprocess.Popen._execute_child = start

    def close(self):
        subprocess.Popen._execute_child = self._start_cold
        for ours in self._sockets.values():
            ours.close()
        for python in self._pythons:
            python.communicate()

    @property
    def pids(self):
        """Of the Pythons that wait for a request."""
        return {python.pid for python in self._pythons}

    def _fork(self, launch, streams):
        with self._lock, _adopting_orphans():
            ours = self._only or self._socket_for(launch.needs)
            socket.send_fds(ours, [pickle.dumps(tuple(launch))], streams)
            return int(ours.recv(32))

    def _socket_for(self, needs):
        if needs not in self._sockets:
            libraries, variables = needs
            self._sockets[needs], theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
            command = [sys.executable, "-P", __file__, *libraries]
            # Its output is a pipe, or Python would expect that of each fork to be able to seek.
            pipes = {"stdin": theirs, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
            with theirs:
                self._pythons.append(subprocess.Popen(command, env=dict(variables), **pipes))
        return self._sockets[needs]


def _launch_of(given):
    """None unless it is one of our servers, started in a plain way."""
    if given["shell"] or given["preexec_fn"] or not isinstance(given["args"], list | tuple):
        return None
    program, *words = map(os.fsdecode, given["args"])
    if program in _SCRIPTS:
        program, words = sys.executable, [program, *words]
    variables = dict(os.environ if given["env"] is None else given["env"])
    folder = os.path.abspath(given["cwd"] or ".")
    if program != sys.executable or not _OURS.match(" ".join(words)):
        return None
    if variables.keys() & _WATCHING_THE_START or not os.path.isdir(folder):
        return None
    modules_here = {name.removesuffix(".py") for name in os.listdir(folder) if name.endswith(".py")}
    if words[0] == "-m" and modules_here & sys.modules.keys():
        return None  # a new Python would import that file in place of the library
    return Launch(words, folder, variables, given["start_new_session"])


@contextmanager
def _adopting_orphans():
    """A fork's parent ends at once, which makes the fork our child."""
    prctl = ctypes.CDLL(None).prctl
    prctl(_SET_CHILD_SUBREAPER, 1)
    try:
        yield
    finally:
        prctl(_SET_CHILD_SUBREAPER, 0)


def _fork_on_request(requests):
    """Returns only in a fork, with what that is to run."""
    while True:
        message, streams, _, _ = socket.recv_fds(requests, _MESSAGE_BYTES, 3)
        if not message:
            os._exit(0)
        reading, writing = os.pipe()
        if (parent := os.fork()) == 0:
            if pid := os.fork():
                os.write(writing, b"%d" % pid)
                os._exit(0)
            for own, stream in enumerate(streams):
                os.dup2(stream, own)
            for descriptor in (requests.detach(), reading, writing, *streams):
                os.close(descriptor)
            return Launch(*pickle.loads(message))
        os.waitpid(parent, 0)
        requests.send(os.read(reading, 32))
        for descriptor in (reading, writing, *streams):
            os.close(descriptor)


def _serve(requests):
    launch = _fork_on_request(requests)
    if launch.has_own_session:
        os.setsid()
    if _DEV.match(" ".join(launch.words)):
        # It starts many servers. Only an ancestor can adopt, so it needs its own warm Python.
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        if os.fork() == 0:
            ours.close()
            for own in range(3):
                os.dup2(os.open(os.devnull, os.O_RDWR), own)
            return _serve(theirs)
        theirs.close()
        WarmStarts(only=ours).install()
    _run_as_python_would(launch)


def _run_as_python_would(launch):
    os.chdir(launch.folder)
    os.environ.clear()
    os.environ.update(launch.variables)
    sys.stdout.reconfigure(line_buffering=os.isatty(1))
    sys.path[:0] = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    match launch.words:
        case ["-P", "-m", module, *arguments] | ["-m", module, *arguments]:
            if launch.words[0] != "-P":
                sys.path.insert(0, launch.folder)
            sys.argv[1:] = arguments
            runpy.run_module(module, run_name="__main__", alter_sys=True)
        case [script, *arguments]:
            sys.path.insert(0, os.path.dirname(os.path.abspath(script)))
            sys.argv[1:] = arguments
            runpy.run_path(script, run_name="__main__")


if __name__ == "__main__":
    gc.disable()
    for library in sys.argv[1:]:
        importlib.import_module(library)
    gc.freeze()
    gc.enable()
    _serve(socket.socket(fileno=os.dup(0)))
