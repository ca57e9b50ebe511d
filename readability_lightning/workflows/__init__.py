"""One module for each command, which holds its Python function. The work itself is done in the layers below.

A command that takes a recipe also has a function `command`, which is what the command line calls.
"""
