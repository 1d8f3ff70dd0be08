"""A user's function of one row of settings."""

import inspect
import logging
import math
from collections.abc import Callable
from typing import Any

from optatlas.bayesopt.space import Row
from optatlas.bayesopt.targets import Targets
from optatlas.core.errors import InputError
from optatlas.formats.functions import load_function

log = logging.getLogger("optatlas.objective")
FIRST_FAILURES = 5


def load_objective(
    target: str, names: list[str], targets: Targets | None = None
) -> Callable[[Row], Any]:
    """The function takes the factors as keywords, or one dict of them. For several
    targets it returns a dict of their results, or a list in their order.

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
    wanted = targets or Targets({"result": "min"})

    def objective(row: Row) -> Any:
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
            values = wanted.values(value).tolist()
        except InputError as error:
            raise InputError(f"{target}: {error}") from error
        return values if len(values) > 1 else values[0]

    return objective
