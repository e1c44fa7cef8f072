"""The built-in validators, in the order in which a report presents them."""

from stresskit import hookimpl


@hookimpl
def stresskit_validators() -> dict[str, str]:
    classes = {
        "data_quality": "DataQuality",
        "backtest": "RollingBacktest",
        "leakage": "Leakage",
        "calibration": "CalibrationValidator",
        "tails": "Tails",
        "expansion": "ExpansionBacktest",
        "posterior_collapse": "PosteriorCollapse",
        "correlation": "Correlation",
        "dynamics": "DynamicsValidator",
        "memorisation": "Memorisation",
        "scenarios": "Scenarios",
        "scenario_backtest": "ScenarioBacktest",
        "fed_guides": "FedGuides",
        "stability": "Stability",
        "assumptions": "AssumptionsValidator",
    }
    return {name: f"stresskit_validators.{name}:{cls}" for name, cls in classes.items()}
