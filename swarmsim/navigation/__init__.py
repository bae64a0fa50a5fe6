"""Where each target should go, and the shortest ways round the terrain."""
