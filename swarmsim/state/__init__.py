"""Everything that changes during an episode, for a batch of worlds."""

from swarmsim.state.batch import Draws, Snapshot, State

__all__ = ["Draws", "Snapshot", "State"]
