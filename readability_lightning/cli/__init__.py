"""Dispatch and display."""
