"""How often the first screen makes a claim on real matrices with simulated outcomes."""
