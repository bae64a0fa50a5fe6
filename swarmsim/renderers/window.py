"""A window that shows frames."""

from swarmsim.engine import Array
from swarmsim.errors import SwarmSimError
from swarmsim.renderers.sdl import pygame


class Window:
    """Once the user closes it, it stays closed and frames are dropped."""

    def __init__(self) -> None:
        try:
            pygame.display.init()
        except pygame.error as error:
            raise SwarmSimError(f"cannot open a window ({error}); record a video instead") from None
        self.closed = False
        # What happened since the frame before the last one shown.
        self.events: list[pygame.event.Event] = []
        self._screen: pygame.Surface | None = None
        self._clock = pygame.time.Clock()

    @property
    def visible(self) -> bool:
        """With no display, SDL falls back on a driver that shows nothing."""
        return pygame.display.get_driver() != "offscreen"

    def show(self, frame: Array, fps: int) -> None:
        if self.closed:
            return
        size = frame.shape[1], frame.shape[0]
        if self._screen is None or not pygame.display.get_init():
            self._screen = pygame.display.set_mode(size)
            pygame.display.set_caption("swarmsim")
        self._screen.blit(pygame.image.frombuffer(frame.tobytes(), size, "RGB"), (0, 0))
        pygame.display.flip()
        self._clock.tick(fps)
        self.events = pygame.event.get()
        if any(event.type == pygame.QUIT for event in self.events):
            self.close()

    def close(self) -> None:
        self.closed = True
        pygame.display.quit()
