"""A CoCo built around the 6809 simulator."""
