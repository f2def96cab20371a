"""Do new records still look like those that a model learnt from?"""
