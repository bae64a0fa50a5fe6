"""The leaderboard's tables."""

from statistics import geometric_mean

from benchmarks.common import markdown, processor, publish
from swarmsim.evaluation.metrics import METRICS

PAGE = "docs/leaderboard.md"
SCORES = "Success", "Median settling steps"
HEADLINE = "Gather-v0", "Crowd-v0", "Cluttered-v0", "Pen-v0", "Maze-v0", "Sort-v0", "Robots-v0"


def _cells(scores):
    return [METRICS[name].show(scores[name]) for name in ("success_rate", "settling_steps")]


def _brief(scores):
    settling = scores["settling_steps"]
    known = settling["value"] and "value" not in settling.get("censored", ())
    success = f"{scores['success_rate']['value']:.1%}"
    return f"{success} in {settling['value']:.0f}" if known else success


def _pair(board):
    """The scores of the shipped policy and of the best tuned heuristic."""
    return board["rows"]["pretrained"], board["rows"][f"{board['best']} tuned"]


def _ratio(board):
    ours, theirs = (each["settling_steps"]["value"] for each in _pair(board))
    return ours and ours / theirs


def _cost(run):
    return f"{run['steps'] / 1e6:.0f} M in {run['seconds']:.0f} s"


def _table(name, header, rows):
    publish(PAGE, name, markdown(header, rows))


def _overview(boards):
    rows = [
        [
            task,
            _brief(_pair(board)[0]),
            f"{_brief(_pair(board)[1])} (`{board['best']}`)",
            f"{_ratio(board):.2f}" if _ratio(board) else "–",
            _cost(board["cost"]),
            ", ".join(_pair(board)[0]["given"]),
        ]
        for task, board in boards.items()
    ]
    header = ["Task", "`pretrained`", "Best tuned heuristic", "Ratio", "Herder-steps"]
    mean = geometric_mean(filter(None, map(_ratio, boards.values())))
    about = f"The ratios' geometric mean is {mean:.2f}. Each run had one core of an {processor()}."
    return f"{markdown([*header, '`pretrained` was given'], rows)}\n\n{about}"


def write_scores(boards):
    publish(PAGE, "overview", _overview(boards))
    rows = [
        [task, policy, *_cells(row), ", ".join(row["given"])]
        for task, board in boards.items()
        for policy, row in board["rows"].items()
    ]
    _table("leaderboard", ["Task", "Policy", *SCORES, "Given"], rows)
    rows = [
        [task, *(" / ".join(map(_brief, pair)) or "–" for pair in board["robustness"].values())]
        for task, board in boards.items()
    ]
    _table("robustness", ["Task", *boards["Gather-v0"]["robustness"]], rows)
    rows = [
        [task, *map(_brief, _pair(boards[task])), f"{boards[task]['cost']['seconds']:.0f} s"]
        for task in HEADLINE
    ]
    header = ["Task", "Learned", "Best tuned heuristic", "Training, on one core"]
    publish("README.md", "headline", markdown(header, rows))


def write_training(seeds, generalist):
    rows = [[task, *map(_brief, runs)] for task, runs in seeds.items()]
    _table("seeds", ["Task", *(f"Seed {n}" for n in range(len(rows[0]) - 1))], rows)
    rows = [[label, f"{n:,}", *_cells(scores)] for label, n, scores in generalist["rows"]]
    text = markdown(["Task", "Episodes", *SCORES], rows)
    publish(PAGE, "generalist", f"{text}\n\nIt trained for {_cost(generalist)} on one core.")
