"""From a selection of cells to rows of results. pipeline.py names the stages in order."""
