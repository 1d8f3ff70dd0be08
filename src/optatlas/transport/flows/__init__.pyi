from .perturbed import pwgf as pwgf
from .perturbed import pwgf_paper as pwgf_paper
from .settings import FlowSettings as FlowSettings
from .solve import certify as certify
from .solve import minimise as minimise
from .walk import FlowMethod as FlowMethod
from .walk import Walk as Walk
