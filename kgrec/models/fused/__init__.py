"""`fused`, the default model: many cheap sources propose and score candidates, and a learned ranker orders them."""
