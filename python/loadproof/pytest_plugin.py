"""The fixtures `loadproof_check` and `loadproof_replay`, which fail a test with the findings."""

from collections.abc import Callable
from typing import Any

import pytest

import loadproof


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("loadproof")
    group.addoption("--loadproof-seed", help="a number, or random (default 1)")
    group.addoption("--loadproof-cases", type=int, help="cases for each law")


def failing_the_test(run: Callable[..., loadproof.Result], **overrides: object) -> Callable[..., loadproof.Result]:
    def run_and_judge(*arguments: Any, **keywords: Any) -> loadproof.Result:
        result = run(*arguments, **keywords | {name: value for name, value in overrides.items() if value is not None})
        if not result:
            pytest.fail(repr(result), pytrace=False)
        return result

    return run_and_judge


@pytest.fixture
def loadproof_check(pytestconfig: pytest.Config) -> Callable[..., loadproof.Result]:
    """As `loadproof.check`."""
    seed, cases = (pytestconfig.getoption(f"--loadproof-{name}") for name in ("seed", "cases"))
    return failing_the_test(loadproof.check, seed=seed, cases=cases)


@pytest.fixture
def loadproof_replay() -> Callable[..., loadproof.Result]:
    """As `loadproof.replay`."""
    return failing_the_test(loadproof.replay)
