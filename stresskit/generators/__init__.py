"""The estimator base class, its paths and model files, and the machinery that generators share."""
