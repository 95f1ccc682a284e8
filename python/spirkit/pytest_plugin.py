"""A pytest plugin that runs an unchanged suite's Vulkan shaders under the checker.

It is on with `pytest --spirkit`, with `SPIRKIT_CHECK=1`, or once a `conftest.py` calls `use_driver(check=True)`.

The driver appends what it finds to a journal, of which each pytest process has its own. After each phase of a test the
plugin reads what is new, and an error there fails that phase, so every reporter sees it as an ordinary failure. What
counts is then passed on to the journal that the process was started with: that of xdist's controller, which sums up,
or that of `spirkit exec`.
"""

from __future__ import annotations

import ctypes
import json
import os
import tempfile
import warnings
from collections import Counter
from collections.abc import Generator, Iterable
from typing import Any

import pytest

import spirkit

_JOURNAL = "SPIRKIT_INTERNAL_JOURNAL"
_TESTING = "SPIRKIT_INTERNAL_TESTING"
_MARKER = "spirkit_allow"

Notice = dict[str, Any]


class ShaderWarning(UserWarning):
    """A finding that fails no test."""


class Journal:
    """A file of notices, each a line of JSON, that this process and its children append to."""

    def __init__(self) -> None:
        self._previous = {name: os.environ.get(name) for name in (_JOURNAL, _TESTING)}
        self._file = tempfile.NamedTemporaryFile(prefix="spirkit-journal-")  # noqa: SIM115
        self._unfinished = b""
        os.environ.update({_JOURNAL: self._file.name, _TESTING: "1"})

    def read(self) -> list[Notice]:
        """The notices that are new."""
        *lines, self._unfinished = (self._unfinished + self._file.read()).split(b"\n")
        return [json.loads(line) for line in lines]

    def pass_on(self, notices: Iterable[Notice]) -> None:
        outer = self._previous[_JOURNAL]
        if outer:
            # Each line is one write, so those of several processes do not mix.
            with open(outer, "ab", buffering=0) as file:
                file.writelines(json.dumps(notice).encode() + b"\n" for notice in notices)

    def close(self) -> None:
        self._file.close()
        for name, value in self._previous.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


class Checker:
    """The hooks of a session whose shaders are checked."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._journal = Journal()
        self._counts: Counter[str] = Counter()
        self._blind_spots: set[str] = set()
        # Errors that no test caused, as in a module that runs a shader while it is imported.
        self._strays: list[str] = []
        config.add_cleanup(self._journal.close)

    def _take(self, allowed: set[str], owner: str | None) -> list[Notice]:
        """The new notices, with each fault once and none that is allowed. `owner` is the test that caused them."""
        notices, faults = [], set()
        for notice in self._journal.read():
            if notice["notice"] == "finding":
                result = notice["sarif"]
                places = [it["physicalLocation"] for it in result["locations"] + result["relatedLocations"]]
                fault = json.dumps([result.get("ruleId"), places or result["message"]])
                if result.get("ruleId") in allowed or (fault in faults and "test" not in notice):
                    continue
                faults.add(fault)
                # One that a worker has passed on has its test already.
                if notice.setdefault("test", owner) is None and notice["is_error"]:
                    self._strays.append(notice["text"])
                self._counts["error" if notice["is_error"] else "warning"] += 1
            elif notice["notice"] == "dispatch":
                self._counts["draw" if notice["is_draw"] else "dispatch"] += notice["checked"] * notice["count"]
            elif notice["notice"] == "blind spot":
                self._blind_spots.add(notice["text"])
            notices.append(notice)
        self._journal.pass_on(notices)
        return notices

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self) -> None:
        self._take(set(), None)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        allowed = {kind for marker in item.iter_markers(_MARKER) for kind in marker.args}
        notices = self._take(allowed, item.nodeid)
        errors = "".join(notice["text"] for notice in notices if notice.get("is_error")).rstrip()
        own_failure = call.excinfo
        if errors:
            # As an exception, it is subject to `xfail` like any other.
            call.excinfo = pytest.CallInfo.from_call(lambda: pytest.fail(errors, pytrace=False), call.when).excinfo
        report = (yield).get_result()
        if errors and own_failure:
            report.sections.append(("The test itself raised", str(item.repr_failure(own_failure))))
        printed = "".join(notice["text"] for notice in notices if notice["notice"] == "text")
        if printed:
            report.sections.append((f"Captured spirkit {call.when}", printed))
        for notice in notices:
            if notice["notice"] == "finding" and not notice["is_error"]:
                self._warn(item, notice["text"])

    def _warn(self, item: pytest.Item, text: str) -> None:
        path, line, _ = item.location
        message = warnings.WarningMessage(ShaderWarning(text.rstrip()), ShaderWarning, path, (line or 0) + 1)
        arguments = {"warning_message": message, "when": "runtest", "nodeid": item.nodeid, "location": None}
        item.ihook.pytest_warning_recorded.call_historic(kwargs=arguments)

    def _saw_nothing(self) -> bool:
        """Whether `--spirkit` was asked to check tests, and none of them ran a shader."""
        is_asked = self._config.getoption("spirkit") and not self._config.getoption("collectonly")
        return bool(is_asked) and not any(self._counts[noun] for noun in ("dispatch", "draw", "error"))

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._take(set(), None)
        is_worker = hasattr(self._config, "workerinput")
        if session.exitstatus == pytest.ExitCode.OK and not is_worker and (self._strays or self._saw_nothing()):
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._strays:
            terminalreporter.section("spirkit: found outside any test", red=True)
            terminalreporter.write("".join(self._strays))
        for text in sorted(self._blind_spots):
            terminalreporter.line(f"spirkit: note: {text}")
        if self._saw_nothing():
            terminalreporter.line("spirkit: error: nothing was checked, since no shader ran on this driver", red=True)
            try:
                ctypes.CDLL("libvulkan.so.1")
            except OSError:
                terminalreporter.line(
                    "spirkit: help: install the Vulkan loader, libvulkan.so.1 (in Debian, libvulkan1)"
                )
        else:
            calls = [self._count(noun) for noun in ("dispatch", "draw") if self._counts[noun]] or ["0 dispatches"]
            errors, warned = self._count("error"), self._count("warning")
            terminalreporter.line(f"spirkit: checked {' and '.join(calls)}: {errors}, {warned}")

    def _count(self, noun: str) -> str:
        plural = "es" if noun.endswith("ch") else "s"
        return f"{self._counts[noun]} {noun}{'' if self._counts[noun] == 1 else plural}"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("spirkit")
    group.addoption("--spirkit", action="store_true", help="run Vulkan shaders on spirkit's driver, under its checker")
    group.addoption("--spirkit-timeout", type=float, metavar="SECONDS", help="stop a dispatch that runs longer")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """A `conftest.py` may open a device as it is imported, so the journal has to be there first."""

    def start() -> None:
        if not early_config.pluginmanager.has_plugin("spirkit-checker"):
            early_config.pluginmanager.register(Checker(early_config), "spirkit-checker")

    spirkit._check_listeners.append(start)
    early_config.add_cleanup(lambda: spirkit._check_listeners.remove(start))
    options = early_config.known_args_namespace
    if options.spirkit:
        try:
            spirkit.use_driver(check=True, timeout=options.spirkit_timeout)
        except ValueError as error:
            raise pytest.UsageError(f"--spirkit-timeout: {error}") from error
    elif os.environ.get("SPIRKIT_CHECK", "").lower() in ("1", "true", "on", "yes"):
        start()


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", f"{_MARKER}(*kinds): spirkit's findings of these kinds do not fail this test")
