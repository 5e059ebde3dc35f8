"""Recording what envs do, as fingerprints."""
