"""Dimensions of tabular and linear classes, over the whole continuous class."""
