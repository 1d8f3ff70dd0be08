from .callback import probe_callback as probe_callback
from .probe import GradientProbe as GradientProbe
from .recipes import Recipe as Recipe
from .recipes import RecipeMethod as RecipeMethod
from .theory import Constants as Constants
from .theory import theorem_settings as theorem_settings
