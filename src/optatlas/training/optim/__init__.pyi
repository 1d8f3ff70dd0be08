from . import asgo as asgo
from .asgo import ASGO as ASGO
from .asgo import DASGO as DASGO
from .methods import OptimizerMethod as OptimizerMethod
from .rivals import SOAP as SOAP
from .rivals import Muon as Muon
from .rivals import Shampoo as Shampoo
