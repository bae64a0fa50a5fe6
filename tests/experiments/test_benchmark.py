"""The benchmark's protocol, rules and entries, on two small tasks in place of the open ones."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import norm

import swarmsim as ss
from benchmarks import entries as our_entries
from swarmsim.config.documents import open_tasks
from swarmsim.config.yaml_io import read_yaml
from swarmsim.evaluation.aggregates import mean_success
from swarmsim.experiments import sweeps, trials
from swarmsim.experiments.benchmark.planning import RecipeFile, plan_training
from swarmsim.experiments.benchmark.protocol import Protocol
from swarmsim.experiments.benchmark.rules import check_rules
from swarmsim.experiments.running import run_trial
from swarmsim.support.digests import digest_of
from swarmsim.training import trainer
from swarmsim.training.plan import Plan
from tests.helpers import ROOT, write

EASY = """
extends: Gather-v0
populations:
  targets: {count: 1, start: {radius: 7}}
  herders: {start: {radius: 9}}
task: {horizon: 12, hold: 1}
observation: {type: AgentSet, frame: compass}
training:
  defaults: false
  slots: 4
  layers: [8]
  overrides: {task.horizon: 12}
  PPO: {n_steps: 8, batch_size: 32, n_epochs: 1}
  validation: {episodes: 2}
"""
HARD = """
extends: Near-Easy.yaml
teams: {herders: {partners: 1, policy: [{type: lama, alpha: 5}]}}
held_out:
  populations: {targets: {sigma: 2}}
  teams: {herders: {policy: [strombom, {type: lama, alpha: 7, distance_weight: 0.5}]}}
"""
ON = "--benchmark", "small.json"


@pytest.fixture(autouse=True)
def small():
    tasks = write("Near-Easy.yaml", EASY), write("Near-Hard.yaml", HARD)
    return ss.freeze_benchmark(tasks, "small.json", budgets=[256, 512], seeds=[0, 1], episodes=20)


@pytest.fixture
def ran(monkeypatch):
    """Trials run in this process, which spares the workers' imports. It lists their labels."""
    labels = []

    def run_here(waiting, *_):
        for trial in waiting:
            labels.append(trial.labels)
            yield trial, run_trial(trial)

    monkeypatch.setattr(sweeps, "run_locally", run_here)
    return labels


def recipe(training, **more):
    return write("mine.yaml", json.dumps({"training": training, **more}))


def edit(entry, change):
    content = json.loads((path := Path(entry, "entry.json")).read_text())
    change(content)
    path.write_text(json.dumps(content))


def test_the_open_benchmark_has_every_open_task_as_it_is_now():
    protocol = Protocol.read(None)
    assert list(protocol.names) == open_tasks()
    assert (protocol.budgets, protocol.seeds) == ((2_000_000, 20_000_000), (0, 1, 2))
    assert all(map(protocol.document, protocol.names))


@pytest.mark.parametrize(
    ("runs", "tasks", "spread", "least"), [(3, 12, 1.5, 0.92), (1, 12, 0, 0.92), (3, 1, 1, 0.85)]
)
def test_the_scores_interval_covers_the_truth(runs, tasks, spread, least):
    """An episode is solved if a run's skill exceeds its difficulty, so the truth is a probit."""
    generator, means = np.random.default_rng(0), np.linspace(-1, 2, tasks)[:, None]
    truth, covered = norm.cdf(means / np.hypot(1, spread)).mean(), []
    for _ in range(400):
        skills = generator.normal(means, spread, (runs, tasks, 1))
        score = mean_success(skills > generator.normal(size=(tasks, 50)))
        covered.append(score["low"] <= truth <= score["high"])
    assert least <= np.mean(covered) < 1


def test_changes_for_one_task_lie_over_those_for_its_family_in_any_order(small):
    tasks = {"Near-Easy": {"layers": [4]}, "Near": {"layers": [16], "slots": 2}}
    section = RecipeFile.read({"tasks": tasks}).section("Near-Easy", Protocol.read(small))
    assert section == {"layers": [4], "slots": 2}


def test_only_what_decides_a_score_changes_a_task(small):
    protocol = Protocol.read(small)
    write("Near-Easy.yaml", "description: Reworded.\n" + EASY.replace("slots: 4", "slots: 8"))
    assert protocol.document("Near-Hard")["training"]["slots"] == 8
    write("Near-Easy.yaml", EASY.replace("radius: 7", "radius: 6"))
    with pytest.raises(ss.ConfigError, match="Near-Hard has changed since small was frozen"):
        protocol.document("Near-Hard")
    with pytest.raises(ss.OutputError, match="never overwritten"):
        ss.freeze_benchmark(["Near-Easy.yaml"], small)


def test_training_may_not_show_the_dogs_their_pens():
    config = ss.TaskConfig.load("Scout-Easy-v0")
    check_rules(Plan.of(config))
    told = {"environment.goals.pens.seen_by": ["drone", "dogs"]}
    with pytest.raises(ss.ConfigError, match="seen_by, and the senses must stay"):
        check_rules(Plan.of(config.overridden({"training.overrides": told})))


@pytest.mark.parametrize("split", ["validation", "test"])
def test_training_may_not_have_the_levels_that_are_scored(split):
    config = ss.TaskConfig.load("Explore-Easy-v0")
    peeking = {"training.overrides": {"environment.levels.split": split}}
    with pytest.raises(ss.ConfigError, match=f"split: {split} in environment.levels"):
        check_rules(Plan.of(config.overridden(peeking)))


def with_partner(policy):
    return {"stages": [{"share": 0.5, "overrides": {"teams.herders.policy": policy}}]}


@pytest.mark.parametrize(
    ("training", "message"),
    [
        ({"steps": 257}, "budget of 256 is too small for steps 257"),
        ({"steps": 100, "overrides": {"integrator.control_period": 0.15}}, "for steps 300"),
        ({"imitate": {"steps": 256}}, "too small for imitation 256"),
        ({"steps": 200, "imitate": {"steps": 1}}, "imitation 128 and steps 200"),
        ({"imitate": {"expert": "generalist", "steps": 1}}, "must be unlimited"),
        ({"start_from": "nowhere"}, "is needed, to check its training"),
        ({"action": {"type": "Residual"}}, "would act within the policy"),
        ({"network": {"type": "torch.nn:Identity", "weights": "small.json"}}, "would not hold"),
        ({"control": "joint"}, "cannot be certified"),
        ({"overrides": {"task.sensing_radius": 50}}, "another task.sensing_radius"),
        ({"mixture": [{"task": "Myopic-v0"}]}, "the senses must stay"),
        ({"overrides": {"populations.targets.sigma": 2}}, "sigma: 2.0 in populations.targets"),
        (with_partner("strombom"), "type: strombom in teams.herders.policy, which is held out"),
        (with_partner([{"type": "lama", "alpha": 7}]), "alpha: 7"),
        (with_partner({"type": "lama", "distance_weight": 0.49}), "distance_weight: 0.49"),
        ({"netwrk": "mlp"}, "mine.yaml, line 1: training.netwrk: unknown"),
    ],
)
def test_a_recipe_that_breaks_a_rule_is_refused_before_any_work(cli, training, message):
    status, _, err = cli("benchmark", recipe(training), "--out", "out", *ON, "--task", "near-hard")
    assert status == 2 and message in err and "(on Near-Hard)" in err and not Path("out").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "a recipe or a policy"),
        ("mine.yaml --policy lama", "not both"),
        ("mine.yaml --budget 3M", "valid: 256, 512, unlimited"),
        ("mine.yaml --task Near-Esy", "did you mean 'Near-Easy'"),
        ("Near-Easy.yaml", "cannot name or change a task"),
        ("typo.yaml", "typo.yaml: tasks: unknown task of small 'Far'"),
        ("--policy lama --budget 256", "its budget is unlimited"),
        ("--policy train", "to train one, give a recipe"),
        ("--policy mppi", "cannot be certified as local"),
        ("--policy {task}/best.npz", "Near-Easy/best.npz does not exist"),
    ],
)
def test_a_bad_command_is_refused(cli, arguments, message):
    recipe({}), write("typo.yaml", "tasks: {Far: {steps: 9}}")
    status, _, err = cli(
        "benchmark", *arguments.split(), "--out", "out", *ON, "--backend", "python"
    )
    assert status == 2 and message in err and not Path("out").exists()


def test_a_controllers_entry_has_the_evaluators_outcomes_and_a_forged_one_is_found(cli, ran):
    python = *ON, "--backend", "python"
    status, out, _ = cli("benchmark", "--policy", "idle", "--out", "out", *python, "--task", "Near")
    outcomes = [
        ss.evaluate("idle", f"Near-{level}.yaml", 20, backend="python").results[0].values("success")
        for level in ("Easy", "Hard")
    ]
    entry = ss.Entry.read(shutil.move("out/entry", "sent"))
    assert [task.runs[0].outcomes.tolist() for task in entry.tasks.values()] == np.array(
        outcomes
    ).tolist()
    assert status == 0 and 0 < np.mean(outcomes) < 1 and f"{np.mean(outcomes):.1%} [" in out
    assert "it holds exactly" in cli("verify", "sent", "--out", "again", *python)[1]

    for task in entry.tasks:
        edit("sent", lambda x, task=task: x["tasks"][task]["runs"][0].update(solved="1" * 20))
    status, out, _ = cli("verify", "sent", "--out", "again", *python)
    assert status == 1 and "does not hold" in out and len(ran) == 4


def stored_entry(name, solved, budget=256, tasks=("Near-Easy", "Near-Hard")):
    protocol, file = Protocol.read("small.json"), "policies/p.json"
    run = {"policy": file, "solved": ("1" * solved).ljust(20, "0"), "summary": {}, "history": []}
    task = {"aids": ["shaping"], "steps": {"learning": 256}, "recipe": {"steps": 256}}
    task |= {"runs": [run | {"seed": seed} for seed in (0, 1)]}
    content = {"format_version": 1, "name": name, "benchmark": "small", "budget": budget}
    content |= {"versions": {}, "files": {file: digest_of(write(f"{name}/{file}", "{}"))}}
    content["tasks"] = {each: task | {"digest": protocol.digest(each)} for each in tasks}
    content["lacks"] = [each for each in protocol.names if each not in tasks]
    write(f"{name}/entry.json", json.dumps(content))
    return name


def test_the_leaderboard_goes_by_budget_and_score_and_a_partial_entry_has_none(cli):
    folders = [
        stored_entry("free", 20, None),
        stored_entry("part", 19, tasks=["Near-Easy"]),
        stored_entry("weak", 2),
        stored_entry("a|b", 5),
    ]
    status, out, _ = cli("leaderboard", *folders, *ON)
    rows = [line.split(" | ") for line in out.splitlines() if "shaping" in line]
    assert status == 0 and [row[1] for row in rows] == [r"a\|b", "weak", "part", "free"]
    assert [row[3].split()[0] for row in rows] == ["25.0%", "10.0%", "partial:", "100.0%"]
    assert "are both weak, 256" in cli("leaderboard", "weak", "weak/entry.json", *ON)[2]


def hard(content):
    return content["tasks"]["Near-Hard"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x: hard(x).update(digest="0"), "another version of Near-Hard"),
        (lambda x: hard(x)["runs"][0].update(solved="1"), "another version of Near-Hard"),
        (lambda x: hard(x)["runs"][0].update(seed=1), "not those of each training seed"),
        (lambda x: hard(x)["steps"].update(imitation=1), "did not keep to the budget"),
        (lambda x: hard(x)["runs"][0].update(policy="../other.npz"), "runs.0.policy"),
        (lambda x: x["tasks"].pop("Near-Hard"), "not of small as that is frozen"),
        (lambda x: x.update(format_version=2), "reads version 1"),
        (lambda x: write("mine/policies/p.json", "[]"), "is not the file that was scored"),
    ],
)
def test_an_entry_that_is_damaged_or_on_other_terms_is_refused(cli, change, message):
    edit(stored_entry("mine", 9), change)
    for command in "leaderboard", "verify":
        status, _, err = cli(command, "mine", *ON)
        assert status == 2 and message in err


@pytest.mark.slow
def test_a_recipe_keeps_to_its_budget_goes_on_when_stopped_and_can_be_built_on(cli, ran, small):
    def stop(done, _total):
        if done == 1:
            raise KeyboardInterrupt

    mine = recipe(
        with_partner("assign"), tasks={"Near-Easy": {"stages": [], "imitate": {"steps": 1}}}
    )
    with pytest.raises(KeyboardInterrupt):
        ss.run_benchmark(mine, "out", benchmark=small, progress=stop)
    assert not Path("out/entry").exists()
    entry = ss.run_benchmark(mine, "out", benchmark=small)
    easy, hard = entry.tasks.values()
    assert len(ran) == 4 and easy.steps == {"imitation": 128, "learning": 128}
    assert "imitation" in easy.aids and "curriculum" in hard.aids and hard.steps["learning"] == 256
    assert ss.load_scores("out").curves()["mine, 256"].shape[:2] == (2, 2)
    assert ss.verify_entry("out", benchmark=small).holds and cli("report", "out")[0] == 0

    first = json.loads(Path("out/sweep.json").read_text())["rows"][0]["trial"]
    later = recipe({"start_from": f"out/trials/{first}", "steps": 256})
    with pytest.raises(ss.ConfigError, match="all seeds would share the run"):
        ss.run_benchmark(later, "later", benchmark=small)
    part = ss.run_benchmark(later, "out", benchmark=small, budget="unlimited", tasks=["Near-Easy"])
    assert part.tasks["Near-Easy"].steps == {"imitation": 0, "learning": 256}
    assert part.score is None and "imitation" in part.tasks["Near-Easy"].aids
    assert ss.Entry.read("out/earlier-1").score == entry.score

    path = "out/earlier-1/entry/policies/{task}-seed-{seed}.npz"
    given = ss.run_benchmark(None, "given", policy=path, benchmark=small)
    assert given.score == entry.score and given.budget is None


@pytest.mark.slow
def test_no_run_that_is_built_on_may_see_farther(small):
    tiny = {"training": {"defaults": False, "slots": 4, "validation": {"episodes": 1}}}
    ss.train("Drive-v0", "far", steps=128, overrides=tiny | {"task.sensing_radius": 50})
    with pytest.raises(ss.ConfigError, match=r"another task\.sensing_radius"):
        ss.run_benchmark(recipe({"start_from": "far"}), "out", benchmark=small, budget="unlimited")


def test_training_may_not_see_through_walls():
    clear = {"training": {"overrides": {"environment.levels.opaque": False}}}
    with pytest.raises(ss.ConfigError, match="another opaque"):
        ss.run_benchmark(clear, "out", tasks=["Explore-Easy"])


@pytest.mark.slow
def test_an_entry_carries_its_own_network_to_another_folder(cli, monkeypatch):
    network = """from torch import nn
class Narrow(nn.Linear):
    def __init__(self, observation_space):
        super().__init__(observation_space.shape[0], 4)
"""
    write("lab/entered.py", network)
    write("lab/mine.yaml", "training: {network: 'entered:Narrow'}")
    options = *ON, "--workers", 1
    assert (
        cli("benchmark", "lab/mine.yaml", "--out", "out", "--task", "Near-Easy", *options)[0] == 0
    )
    shutil.rmtree("lab"), monkeypatch.delitem(sys.modules, "entered")
    status, _, err = cli("verify", "out", *options)
    assert status == 2 and "code/entered.py" in err
    status, out, _ = cli("verify", "out", "--trust", *options)
    assert status == 0 and out.split()[-1] == "0"


@pytest.mark.slow
def test_all_our_entries_are_made_once_and_listed(ran, monkeypatch):
    general = [{**read_yaml(file), "tasks": {}} for file in our_entries.RECIPES]
    files = [Path(file.name) for file in our_entries.RECIPES]
    for file, content in zip(files, general, strict=True):
        file.write_text(json.dumps(content))
    monkeypatch.setattr(our_entries, "RECIPES", files)
    tiny = ss.freeze_benchmark(["Near-Easy.yaml"], "tiny.json", budgets=[64], seeds=[0], episodes=4)
    for _ in range(2):
        our_entries.enter(Path(), tiny)
    page = our_entries.page(Path(), tiny)
    assert len(ran) == 4
    assert all(name in page for name in ("mlp", "attention", "recurrent", "solvers"))


def test_the_page_lists_the_entries_that_are_kept():
    page = (ROOT / "docs" / "benchmark.md").read_text(encoding="utf-8")
    assert our_entries.page(ROOT).strip() in page


@pytest.mark.slow
@pytest.mark.parametrize("task", open_tasks())
def test_our_recipes_keep_the_rules_on_every_open_task(task, monkeypatch):
    if "Hard" in task:  # whose networks are Easy's, and whose levels take long to build
        monkeypatch.setattr(trainer, "dry_run", lambda plan: None)
        monkeypatch.setattr(trials, "_build", lambda config: None)
    for file in our_entries.RECIPES:
        with ss.using_backend("python"):
            planned = plan_training(RecipeFile.read(file), task, Protocol.read(None), 2_000_000)
        assert sum(planned.steps.values()) == 2_000_000 and len(planned.trials) == 3
        assert planned.trials[0].config["training"]["network"]["type"] == file.stem
        assert set(planned.aids) <= {"shaping", "curriculum", "central critic"}
