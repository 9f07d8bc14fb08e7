"""Each plant's equations, its noise, and the simulated board."""
