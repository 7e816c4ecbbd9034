"""The tests that every driver must pass: `pytest --pyargs retrobench.targets.testing --lab-target NAME`."""
