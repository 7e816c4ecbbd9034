"""The commands that CoCo targets add to `lab`."""
