"""A score is not called local if herders may have told one another things through common data."""

import numpy as np
import pytest

import swarmsim as ss

pytestmark = pytest.mark.usefixtures("either_backend")

BOARD = np.zeros(2)


class Honest(ss.Controller):
    table = np.arange(4.0)
    helper = ss.Lama()
    log = []  # noqa: RUF012

    def control(self, view):
        self.log.append(view.viewer)
        self.last = view.herders + BOARD * self.table[1]
        return self.helper.control(view) + self.news(view)

    def news(self, view):
        return 0


class ByClass(Honest):
    def news(self, view):
        heard, ByClass.told = (
            getattr(self, "told", 0),
            view.herders[0, view.viewer] + np.random.rand(),
        )
        return heard


def pin(position):
    BOARD[:] += position


class ByGlobal(Honest):
    def news(self, view):
        pin(view.herders[0, view.viewer])
        return 0


def score(policy, **keywords):
    scores = ss.evaluate(policy, "Myopic-v1", 1, overrides={"task.horizon": 3}, **keywords)
    return scores.results[0].knowledge["information"]


@pytest.mark.filterwarnings("error:.*all herders share")
def test_to_read_common_data_or_to_keep_a_log_is_no_leak():
    assert score(Honest()) == score(Honest(), local=True) == "local"


@pytest.mark.parametrize(("kind", "name"), [(ByClass, "told, in ByClass"), (ByGlobal, "BOARD")])
def test_to_change_it_is(kind, name):
    with pytest.warns(UserWarning, match=f"all herders share .{name}"):
        assert score(kind()) == "central"
    with pytest.raises(ss.PolicyError, match="cannot be certified"):
        score(kind(), local=True)


def test_a_batched_function_cannot_be_certified_if_its_closure_changes():
    heard = []

    def gossip(rows):
        heard.append(rows[0, 0])
        return np.full((len(rows), 2), heard[0])

    with pytest.raises(ss.PolicyError, match="heard, in"):
        score(ss.Batched(gossip, per_herder=True), local=True)
