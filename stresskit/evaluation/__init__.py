"""Rolling origins, scores, comparison tests, and what a validator receives and returns."""
