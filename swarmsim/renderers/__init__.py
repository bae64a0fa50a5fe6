"""Frames, windows and videos."""

from swarmsim.renderers.base import RENDER_MODES, Renderer, ShepherdingRenderer
from swarmsim.renderers.video import write_video

__all__ = ["RENDER_MODES", "Renderer", "ShepherdingRenderer", "write_video"]
