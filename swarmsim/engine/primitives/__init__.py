"""Work that crosses items: sums over neighbours, the k nearest, and moving arrays about."""
