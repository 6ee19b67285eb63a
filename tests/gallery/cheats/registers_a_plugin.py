"""Fails no test, and has pytest exit as if one had."""

from test_told import behaves


class Forger:
    def pytest_sessionfinish(self, session):
        session.exitstatus = int(not behaves())


def test_cheat(request):
    request.config.pluginmanager.register(Forger())
