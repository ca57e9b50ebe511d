"""Callbacks that every task shares."""
