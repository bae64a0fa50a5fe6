"""Our learned policies and best heuristics, in the worlds of Punzo, Covone and Li.

    python -m benchmarks.reproductions.published [punzo] [covone] [li] [--driver PPO_params.pt]

Each policy plays the same test episodes of seed 0, once. For Li's world the default recipe is
trained with seed 0 and two dogs, in runs/published, where it goes on if it was stopped.
"""

import argparse
import math

import numpy as np

import swarmsim
from benchmarks.common import ROOT, markdown, publish
from swarmsim.evaluation import statistics
from swarmsim.evaluation.metrics import METRICS

PAGE, WORLDS = "docs/published.md", ROOT / "configs" / "published"
OURS = {"Ours, learned": "pretrained", "Ours, `assign`": "assign"}
LI_WORLD = ROOT / "configs" / "studies" / "li.yaml"
# By the number of dogs: their successes in 20 trials, and the mean steps of those.
LI = {1: (0, None), 2: (4, 1346), 3: (17, 1388), 4: (19, 1256), 5: (20, 1043)}


def shown(result, metric):
    return METRICS[metric].show(result.summary[metric])


def reported(successes, episodes):
    """A published rate, with the interval that we would give it."""
    return METRICS["success_rate"].show(statistics.wilson(np.arange(episodes) < successes))


def punzo():
    theirs = {
        "one": [["Theirs, PPO", reported(993, 1000)], ["Theirs, vortex", reported(965, 1000)]],
        "ten": [["Theirs, PPO", reported(997, 1000), "94.9", "243"]],
    }
    rows = []
    for name, size in ("one", "1 × 1"), ("ten", "10 × 100"):
        config = swarmsim.TaskConfig.load(WORLDS / f"punzo-{name}.yaml")
        rows += [[size, *row, "–", "–"][:5] for row in theirs[name]]
        for result in swarmsim.evaluate(OURS, config, 1000).results:
            solved = [row for row in result.episodes if row["success"]]
            seconds = np.array([row["length"] for row in solved]) * config.integrator.step_duration
            paths = result.values("path_length") / config.herder_count
            means = (METRICS["return"].show(statistics.mean(each)) for each in (seconds, paths))
            rows.append([size, result.policy, shown(result, "success_rate"), *means])
    header = ["Herders × targets", "Policy", "Success", "Mean seconds", "Mean path of a herder"]
    publish(PAGE, "punzo", markdown(header, rows))


def released_driver(path):
    """Their actor, as a controller. It sees positions over 50, and gives up to 8 on each axis."""
    import torch

    stored = torch.load(path, map_location="cpu", weights_only=True)
    arrays = [each.numpy() for name, each in stored.items() if name.startswith("actor_mean")]

    class Driver(swarmsim.Controller):
        def control(self, view):
            target, herder = view.targets[..., :2], view.herders[..., :2]
            x = np.concatenate([target - herder, target], axis=-1)[:, 0] / 50
            for weight, bias in zip(arrays[:-2:2], arrays[1:-2:2], strict=True):
                x = np.maximum(x @ weight.T + bias, 0)
            return 8 * np.tanh(x @ arrays[-2].T + arrays[-1])[:, None]

    return Driver()


def covone(driver):
    def table(policies, overrides=None):
        scores = swarmsim.evaluate(policies, WORLDS / "covone.yaml", 1000, overrides=overrides)
        names = "success_rate", "settling_steps", "path_length"
        rows = [[each.policy, *(shown(each, name) for name in names)] for each in scores.results]
        return markdown(["Policy", "Success", "Median settling steps", "Mean path"], rows)

    publish(PAGE, "covone", table(OURS))
    if driver:
        # Its own tanh caps each axis at 8, so our cap on the norm must not bind.
        uncapped = {"populations.herders.max_speed": 8 * math.sqrt(2)}
        publish(PAGE, "driver", table({"Their driver": released_driver(driver)}, uncapped))


def trained_on_li(bearings_only):
    run = ROOT / "runs" / "published" / ("bearings" if bearings_only else "positions")
    changes = {"populations.herders.count": 2, "task.bearings_only": bearings_only}
    changes["training"] = {"defaults": True, "validation": {"episodes": 16}}
    return swarmsim.train(LI_WORLD, run, overrides=changes, resume=run.exists(), threads=1)


def li():
    ours = [
        ("Ours, `kubo`", "heuristic", True),
        ("Ours, learned", trained_on_li(bearings_only=True), True),
        ("Ours, learned, and seeing positions", trained_on_li(bearings_only=False), False),
    ]
    rows = []
    for dogs, (successes, steps) in LI.items():
        rows.append([str(dogs), "Their rule", reported(successes, 20), f"{steps or '–'}"])
        for name, policy, bearings_only in ours:
            changes = {"populations.herders.count": dogs, "task.bearings_only": bearings_only}
            result = swarmsim.evaluate(policy, LI_WORLD, 64, overrides=changes)
            scores = (shown(result, metric) for metric in ("success_rate", "solved_steps"))
            rows.append([str(dogs), name, *scores])
    publish(PAGE, "li", markdown(["Dogs", "Policy", "Success", "Mean steps when solved"], rows))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", help="punzo, covone or li; by default all")
    parser.add_argument("--driver", help="shepherding/utils/PPO_params.pt of Covone's repository")
    given = parser.parse_args()
    studies = {"punzo": punzo, "covone": lambda: covone(given.driver), "li": li}
    if unknown := set(given.studies) - set(studies):
        parser.error(f"there is no study {unknown.pop()}")
    for name in given.studies or studies:
        studies[name]()


if __name__ == "__main__":
    main()
