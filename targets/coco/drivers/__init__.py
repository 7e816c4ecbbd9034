"""One driver for each way to reach a CoCo: the simulator, XRoar, MAME and a serial cable."""
