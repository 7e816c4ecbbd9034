from retrobench.harness.display.formatting import amounts, describe_edit, how_much

__all__ = ["amounts", "describe_edit", "how_much"]
