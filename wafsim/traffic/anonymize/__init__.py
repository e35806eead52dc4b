"""Replaces what identifies people in traffic by values of the same length and shape."""

from wafsim.traffic.anonymize.exchanges import Anonymizer

__all__ = ["Anonymizer"]
