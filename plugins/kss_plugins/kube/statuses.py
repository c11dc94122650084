"""The two verdicts that most pods get from most plugins."""

from kss.framework import Status

SUCCESS = Status.success()
SKIP = Status.skip()
