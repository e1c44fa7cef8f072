"""The challengers: established generators that a new one has to beat."""

from stresskit import hookimpl


@hookimpl
def stresskit_generators() -> dict[str, str]:
    return {
        "var": "stresskit_baselines.var:VAR",
        "bvar": "stresskit_baselines.bvar:BayesianVAR",
        "ar": "stresskit_baselines.univariate:AR",
        "random_walk": "stresskit_baselines.univariate:RandomWalk",
        "historical": "stresskit_baselines.historical:Historical",
    }
