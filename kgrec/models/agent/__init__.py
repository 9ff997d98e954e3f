"""The list agent, `actor-critic`: what it sees, its networks, its simulator and its training."""
