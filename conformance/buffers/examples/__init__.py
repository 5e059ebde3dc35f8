"""The buffer rules' worked examples, run on any backend."""

from replayspec.conformance.buffers.examples.judge import run_example
from replayspec.conformance.buffers.examples.scope import applies

__all__ = ["applies", "run_example"]
