"""The built-in validators, in the order in which a report presents them."""

from stresskit import hookimpl


@hookimpl
def stresskit_validators() -> dict[str, str]:
    classes = {
        "data_quality": "DataQuality",
        "backtest": "RollingBacktest",
        "calibration": "CalibrationValidator",
        "expansion": "ExpansionBacktest",
        "posterior_collapse": "PosteriorCollapse",
        "correlation": "Correlation",
        "dynamics": "DynamicsValidator",
        "memorisation": "Memorisation",
        "scenarios": "Scenarios",
        "fed_guides": "FedGuides",
        "stability": "Stability",
        "assumptions": "AssumptionsValidator",
    }
    return {name: f"stresskit_validators.{name}:{cls}" for name, cls in classes.items()}
