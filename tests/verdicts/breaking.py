"""Every claim has a test in which a broken method does not get `holds`."""

import functools
import importlib


def breaks(*ids):
    """Make a test of a function that returns the claims of a run with a broken method.

    Each of these claims must have been measured in that run, and must not hold.
    """

    def decorate(judged):
        @functools.wraps(judged)
        def test(*arguments, **fixtures):
            claims = {claim.id: claim for claim in judged(*arguments, **fixtures)}
            for claim in map(claims.__getitem__, ids):
                assert claim.value is not None, f"{claim.id} was not measured: {claim.reason}"
                assert claim.verdict != "holds", f"{claim.id} holds: {claim.reason}"

        test.ids = ids
        return test

    return decorate


def put_to_the_test(study):
    """The ids of the claims that a study's tests break."""
    module = importlib.import_module(f"tests.verdicts.test_{study}")
    return {id for test in vars(module).values() for id in getattr(test, "ids", ())}
