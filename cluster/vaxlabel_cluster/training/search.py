"""The settings that each trial of a sweep gets."""

from typing import Any

from scipy.stats import loguniform, randint, uniform
from sklearn.model_selection import ParameterGrid, ParameterSampler

from vaxlabel_cluster.training.recipe import Range, Recipe, Settings


def trial_settings(recipe: Recipe, trials: int) -> list[Settings]:
    """The recipe's own settings, then seeded draws from its search space. No two are the same."""
    own = recipe.settings
    spaces = {name: _distribution(name, space) for name, space in recipe.search.items()}
    if all(isinstance(space, list) for space in spaces.values()):
        trials = min(trials, len(ParameterGrid(spaces)) + 1)
        draws = min(trials, len(ParameterGrid(spaces)))
    else:
        draws = trials
    drawn = (
        Settings.model_validate(own.model_dump() | draw)
        for draw in ParameterSampler(spaces, draws, random_state=own.seed)
    )
    return list(dict.fromkeys([own, *drawn]))[:trials]


def _distribution(name: str, space: Range | list[Any]) -> Any:
    if isinstance(space, list):
        return space
    if isinstance(Settings.model_fields[name].default, int):
        return randint(int(space.low), int(space.high) + 1)
    return loguniform(space.low, space.high) if space.log else uniform(space.low, space.high - space.low)
