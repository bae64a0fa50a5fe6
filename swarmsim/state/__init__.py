"""Everything that changes during an episode, for a batch of worlds."""

from swarmsim.state.batch import Snapshot, State
from swarmsim.state.draws import Draws

__all__ = ["Draws", "Snapshot", "State"]
