from .discovery import find_equation as find_equation
from .terms import Equation as Equation
