"""The CVAE's account of itself, for the report."""

from collections.abc import Mapping

from stresskit.api import spoken
from stresskit.api.generators import Description, Support
from stresskit_cvae.settings import Hyperparameters


def described(settings: Hyperparameters, support: Mapping[str, Support]) -> Description:
    network = (
        f"A conditional variational autoencoder compresses each window of history into {settings.latent_dim} "
        "latent numbers, given the window's scenario label. Drawing those numbers afresh, and decoding them "
        "with a recurrent network, gives new paths."
    )
    method, assumptions = [network], ["The patterns of the history given will hold over the horizon."]
    limitations = [
        "A history holds few independent windows and fewer stresses, so tails rest on little evidence."
    ]
    if settings.backbone:
        method = [
            "A linear backbone, a vector autoregression with strong priors, carries the economy on from its "
            "last observation.",
            network,
            "What the network generates is the mean and size of the backbone's shocks.",
        ]
        assumptions.append(
            "Interest rates are close to random walks, and growth returns to its long-run mean."
        )
        limitations.append(
            "The priors were chosen with hindsight, on US, UK and Japanese quarterly data up to 2025, so a "
            "backtest on those economies flatters the model."
        )
    else:
        limitations.append("It does not know where the economy stands, so paths may jump at the start.")
    if settings.backbone and settings.profiles:
        method.append(
            "A named stress starts at once, and its mean path is not the network's: it is a regression on "
            "past episodes, shrunk toward a textbook recession, or on the library's tables where there are "
            "any."
        )
        assumptions.append(
            "In a recession equities, property and interest rates fall, while spreads and volatility rise."
        )
        limitations.append("A named scenario says what its label means, not how likely it is.")
    method.append("Paths that miss their scenario's rule are drawn again. The forecast uses no library.")
    if settings.reconstruction == "student_t":
        assumptions.append(
            f"Shocks are Student-t with {settings.tail:g} degrees of freedom, cut off far out."
        )
    if not settings.noise:
        limitations.append("It samples without its noise, so its bands are too narrow.")
    limitations += [
        f"The history has no {spoken(name)} episode, so that scenario is extrapolated."
        for name, found in support.items()
        if found.extrapolated
    ]
    return Description(" ".join(method), tuple(assumptions), tuple(limitations))
