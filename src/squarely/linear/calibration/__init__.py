"""Calibration: the x that gives a newly measured y, and all the x that could have given it."""

from squarely.linear.calibration.inverting import Calibration, invert

__all__ = ["Calibration", "invert"]
