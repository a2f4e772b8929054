"""Token, span and class scores."""

from loglinear.metrics.classification import ClassScores, score_classes
from loglinear.metrics.counts import Confusion, Matches
from loglinear.metrics.spans import SpanScores, score_spans
from loglinear.metrics.tagging import TaggingScores, score_tags
from loglinear.metrics.thresholds import score_thresholds

__all__ = [
    "ClassScores",
    "Confusion",
    "Matches",
    "SpanScores",
    "TaggingScores",
    "score_classes",
    "score_spans",
    "score_tags",
    "score_thresholds",
]
