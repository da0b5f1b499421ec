import pytest

pytest.register_assert_rewrite("support", "corpus_gate")


def pytest_configure(config):
    config.addinivalue_line("markers", "host: needs neither QEMU nor a cross compiler")


def pytest_unconfigure(config):
    """Ends the output with the plain count that .ci/run adds up."""
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter and not hasattr(config, "workerinput"):
        count = {kind: len(reporter.stats.get(kind, [])) for kind in ("passed", "failed", "error", "skipped")}
        skipped = f", {count['skipped']} skipped" if count["skipped"] else ""
        print(f"{count['passed']} passed, {count['failed'] + count['error']} failed{skipped}")
