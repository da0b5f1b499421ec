import os

import pytest

pytest.register_assert_rewrite("support", "corpus_gate")


def pytest_configure(config):
    config.addinivalue_line("markers", "host: needs neither QEMU nor a cross compiler")
    config.addinivalue_line("markers", "slow: left to `make check-slow`")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    """Under .ci/run a test may be skipped only for another target than the main ones, or by a mark about this host."""
    from support import ARCHES, MAIN_ARCHES
    report = (yield).get_result()
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else []
    targets = [value for value in parameters if isinstance(value, str) and value in ARCHES]
    if os.environ.get("FC_NO_SKIPS") and report.skipped and (set(targets) & set(MAIN_ARCHES) or (not targets and call.when == "call")):
        report.outcome, report.longrepr = "failed", f"skipped, which .ci/run does not allow: {report.longrepr[2]}"


def pytest_unconfigure(config):
    """Ends the output with the plain count that .ci/run adds up."""
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter and not hasattr(config, "workerinput"):
        count = {kind: len(reporter.stats.get(kind, [])) for kind in ("passed", "failed", "error", "skipped")}
        skipped = f", {count['skipped']} skipped" if count["skipped"] else ""
        print(f"{count['passed']} passed, {count['failed'] + count['error']} failed{skipped}")
