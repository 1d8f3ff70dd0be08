from .methods import dc_frank_wolfe as dc_frank_wolfe
from .methods import dc_gap as dc_gap
from .problem import Problem as Problem
from .task import DcMethod as DcMethod
from .task import minimize as minimize
