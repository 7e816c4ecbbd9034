"""What the rows say: comparisons, changes of speed and alerts. It returns facts and prints nothing."""
