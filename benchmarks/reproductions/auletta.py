"""Auletta's four rules for choosing a target, with 3 herders and 60 targets."""

import swarmsim
from benchmarks.common import ROOT, markdown, publish
from swarmsim.evaluation.metrics import METRICS

PUBLISHED = {"global": 49, "peer": 30, "static": 13, "leader": 8}
RUNS = 50


def main():
    policies = [{"type": "auletta", "rule": rule, "offset": 1, "name": rule} for rule in PUBLISHED]
    sixty = {"populations.targets.count": 60}
    rows = [
        [
            result.policy,
            str(PUBLISHED[result.policy]),
            str(sum(row["success"] for row in result.episodes)),
            *(
                METRICS[name].show(result.summary[name])
                for name in ("settling_steps", "fraction_captured")
            ),
        ]
        for result in swarmsim.evaluate(
            policies, ROOT / "configs/auletta.yaml", RUNS, overrides=sixty
        ).results
    ]
    header = ["Rule", "Published successes", "Ours", "Median steps", "Final fraction captured"]
    publish("docs/reproductions.md", "auletta", markdown(header, rows))


if __name__ == "__main__":
    main()
