"""Checks that tell a student what they misunderstood. See docs/exercises.md."""

from wristlab.checks.checker import Checker

__all__ = ["Checker"]
