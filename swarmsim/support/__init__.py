"""Plumbing that any program needs: files, folders, copies and checks on arguments."""
