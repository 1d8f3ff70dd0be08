"""A user's function of one row of settings."""

import inspect
import logging
import math
from collections.abc import Callable

from optatlas.bayesopt.space import Row
from optatlas.core.errors import InputError
from optatlas.formats.functions import load_function

log = logging.getLogger("optatlas.objective")
FIRST_FAILURES = 5


def load_objective(target: str, names: list[str]) -> Callable[[Row], float]:
    """The function takes the factors as keywords, or one dict of them.

    A run that raises has failed, so that one crash does not lose a costly search. If the first
    few all do, the fault is the function's.
    """
    function = load_function(target)
    signature = inspect.signature(function)

    def accepts(*arguments: object, **keywords: object) -> bool:
        try:
            signature.bind(*arguments, **keywords)
        except TypeError:
            return False
        return True

    by_keyword = accepts(**dict.fromkeys(names))
    if not by_keyword and not accepts({}):
        raise InputError(f"{target}: must take one dict, or the arguments {', '.join(names)}")
    raised: list[bool] = []

    def objective(row: Row) -> float:
        try:
            value = function(**row) if by_keyword else function(row)
        except Exception as error:
            raised.append(True)
            problem = f"{target}: raised {type(error).__name__}: {error}"
            if len(raised) == FIRST_FAILURES and all(raised):
                raise InputError(
                    f"{problem}; its first {FIRST_FAILURES} runs all failed"
                ) from error
            log.warning("%s; the run at %s counts as failed", problem, row)
            return math.nan
        raised.append(False)
        try:
            return math.nan if value is None else float(value)
        except (TypeError, ValueError, RuntimeError) as error:
            raise InputError(f"{target}: must return one number, not {value!r:.40}") from error

    return objective
