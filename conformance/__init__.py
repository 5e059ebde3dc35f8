"""The conformance suite: it generates histories, runs them on a backend and judges them."""
