"""Train each task's contenders, pick one on validation episodes, ship it as `best` and test it.

    python -m benchmarks.best

The contenders are the task's tuned heuristics, its `pretrained` policy, and those of `training`.
The winner has the least mean of `tune`'s loss. It and the best heuristic alone play test episodes.
Delete runs/best after a change to the code, since only tasks, recipes and policies are compared.
"""

import shutil
from statistics import mean

import swarmsim
from benchmarks.best import training
from benchmarks.best.training import kept
from benchmarks.common import markdown, processor, publish
from benchmarks.leaderboard.scores import given_to, score
from benchmarks.leaderboard.tuning import LARGE
from swarmsim.config.documents import builtin_tasks, load_document
from swarmsim.evaluation.metrics import METRICS
from swarmsim.experiments.tuning import loss_of
from swarmsim.policies.loading import BEST_FOLDER, PRETRAINED_FOLDER
from swarmsim.support.digests import digest_of
from swarmsim.training.aids import aids_of

PAGE = "docs/learning.md"
CONTENDERS = "heuristic", "pretrained", "evolved", "residual"
SCORES = "success_rate", "settling_steps"


def validated(task, path):
    horizon, count = swarmsim.TaskConfig.load(task).task.horizon, 64 if task in LARGE else 256

    def work(_):
        played = swarmsim.evaluate(path, task, count, split="validation")
        return {"loss": mean(loss_of(each, horizon) for each in played.episodes)}

    return kept(f"{task}/validation", [load_document(task), digest_of(path), count], work)[1]


def tested(task, path):
    inputs = [load_document(task), digest_of(path)]
    return kept(f"{task}/test", inputs, lambda _: score(path, task))[1]


def contenders(task):
    """By name. One whose training left it as it began has no `path`."""
    config = swarmsim.TaskConfig.load(task)
    tuned = sorted((training.TUNED / task).glob("*.json"))
    rival = min(tuned, key=lambda path: validated(task, path)["loss"])
    found = {
        "heuristic": {"path": rival, "given": [*given_to(rival.stem, config), "tuning"]},
        "pretrained": {"path": PRETRAINED_FOLDER / f"{task}.npz", "given": aids_of(config)},
    }
    if task in training.EVOLVED:
        given = [*given_to("assign", config), "base controller"]
        given += [] if task in training.FROM_DEFAULTS else ["tuning"]
        found["evolved"] = training.evolved(task) | {"given": given}
    if (recipe := training.RESIDUALS / f"{task}.yaml").exists():
        given = [*aids_of(swarmsim.TaskConfig.load(recipe)), "tuning"]
        found["residual"] = training.residual(task) | {"given": given}
    return found


def described(scores):
    success, steps = (METRICS[name].show(scores[name]) for name in SCORES)
    return f"{success} in {steps}" if scores["settling_steps"]["value"] else success


def ship(task, name, path):
    for old in BEST_FOLDER.glob(f"{task}.*"):
        old.unlink()
    if name != "pretrained":
        shutil.copy(path, BEST_FOLDER / f"{task}{path.suffix}")


def rows_of(task):
    """Its row of the test's table, and of the validation's."""
    found = contenders(task)
    scores = {name: validated(task, each["path"]) for name, each in found.items() if each["path"]}
    name = min(scores, key=lambda name: scores[name]["loss"])
    winner, rival = found[name], found["heuristic"]["path"]
    ship(task, name, winner["path"])
    ours, theirs = tested(task, winner["path"]), tested(task, rival)
    steps = [each["settling_steps"]["value"] for each in (ours, theirs)]
    test = [
        task,
        "the heuristic itself" if name == "heuristic" else name,
        described(ours),
        f"`{rival.stem}`: {described(theirs)}",
        f"{steps[0] / steps[1]:.2f}" if all(steps) else "–",
        winner.get("cost", "–"),
        ", ".join(winner["given"]),
    ]
    losses = dict.fromkeys(found, "no gain") | {k: f"{x['loss']:.0f}" for k, x in scores.items()}
    return test, [task, *(losses.get(each, "–") for each in CONTENDERS)]


def main():
    tasks = [task for task in builtin_tasks() if any((training.TUNED / task).glob("*.json"))]
    test, validation = zip(*map(rows_of, tasks), strict=True)
    header = ["Task", "`best` is", "Its score", "Best tuned heuristic"]
    table = markdown([*header, "Ratio", "Training", "Given"], test)
    publish(PAGE, "best", f"{table}\n\nTimes are those of one core of an {processor()}.")
    publish(PAGE, "contenders", markdown(["Task", *CONTENDERS], validation))


if __name__ == "__main__":
    main()
