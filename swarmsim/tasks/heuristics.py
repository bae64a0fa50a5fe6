"""Choosing the built-in controller that suits a task which names none."""

from collections.abc import Mapping

from swarmsim.navigation.scenario import Scenario
from swarmsim.populations import KuboSheep, Population, StrombomSheep


def suited_heuristic(
    scenario: Scenario, populations: Mapping[str, Population], hidden_goals: bool
) -> str:
    """Strömbom's and Kubo's sheep get the dog made for them, if all go to one place."""
    if hidden_goals:
        return "explore" if scenario.mazes and scenario.one_circle else "random"
    if scenario.lasting:
        return "guard"
    if not scenario.goals or any(goal.histogram for goal in scenario.goals):
        return "lama"
    targets = [populations[name] for name in scenario.targets]
    together = len({each.legs for each in scenario.courses}) == 1
    if together and not any(goal.is_individual for goal in scenario.goals):
        if all(isinstance(each, StrombomSheep) for each in targets):
            return "strombom"
        if all(isinstance(each, KuboSheep) for each in targets):
            return "kubo"
    return "assign"
