from .driver import descend as descend
from .escapes import perturbed_gd as perturbed_gd
from .escapes import quasi_newton as quasi_newton
from .landscape import Landscape as Landscape
from .models import descend_model as descend_model
from .task import Move as Move
from .task import Procedure as Procedure
