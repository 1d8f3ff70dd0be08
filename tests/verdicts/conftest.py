import pytest

from optatlas.report.claims import Claim
from tests.cases import findings_of, run_jobs


@pytest.fixture
def benchmark(tmp_path_factory):
    """The claims of a benchmark, run where `monkeypatch` can break a method.

    The settings change those of `smoke` size.
    """

    def run(study, **settings):
        config = {"benchmarks": [study], "size": "smoke", "settings": {study: settings}}
        result = run_jobs(tmp_path_factory.mktemp(study), config)
        return [Claim(**claim) for claim in findings_of(result)["claims"]]

    return run
