"""Relations: the facts that texts state about their entities, typed and checked by the ontology.

`triggers.TriggerExtractor` needs no training. `learned.LearnedExtractor` learns from `examples`.
"""
