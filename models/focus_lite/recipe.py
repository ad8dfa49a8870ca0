"""The recipe of `focus`, for the narrow network."""

from ..focus.recipe import FocusRecipe
from .model import WEIGHTS


class LiteRecipe(FocusRecipe):
    epochs, learning_rate = 20, 3e-3
    shipped = WEIGHTS
    name, widths = "focus-lite", (8, 16, 16, 16)


RECIPE = LiteRecipe
