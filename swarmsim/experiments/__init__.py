"""Experiments from YAML: single runs, named tests, sweeps and reports."""
