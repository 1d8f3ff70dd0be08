from .files import read_instance as read_instance
from .instance import Instance as Instance
from .solver import solve as solve
