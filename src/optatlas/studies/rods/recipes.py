"""For each built-in problem, the number of examples and the recipe of its denoiser."""

from optatlas.diffusion.training import Recipe, recipe_for

RECIPES = {
    "grid": (50_000, recipe_for((2,))),
    "shapes": (20_000, Recipe("local", 16, 3500, 32, 1.2e-2, (0.3, 1.1))),
    "large_shapes": (5000, Recipe("unet", 32, 50_000, 64, 1e-3, (0.5, 1.5))),
}
