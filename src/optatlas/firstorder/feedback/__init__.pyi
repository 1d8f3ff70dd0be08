from . import search as search
from .advisor import advise as advise
from .rates import Setting as Setting
from .schemes import Scheme as Scheme
from .schemes import cgd as cgd
from .schemes import ef as ef
from .schemes import ef21 as ef21
