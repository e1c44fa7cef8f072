"""The CVAE's account of itself, for the report."""

from collections.abc import Mapping

from stresskit.api import counted, listed, spoken
from stresskit.api.generators import Description, Support
from stresskit.statespace import Preparation
from stresskit_cvae.pooled.disagreement import disagreements
from stresskit_cvae.pooled.economy import OTHER_TREND
from stresskit_cvae.pooled.model import PooledModel
from stresskit_cvae.settings import Hyperparameters

_SELECTION = "Paths that miss their scenario's rule are drawn again. The forecast uses no library."
_NOT_A_PROBABILITY = "A named scenario says what its label means, not how likely it is."
_BACKBONE_HINDSIGHT = "The backbone's priors were chosen on US, UK, euro-area and Japanese data up to 2025."


def described_pretrained(
    model: PooledModel, preparation: Preparation, support: Mapping[str, Support], until: str, economies: int
) -> Description:
    settings, names = model.local.settings, [variable.name for variable in model.economy.variables]
    taught = [spoken(name) for name in model.local.components if name]
    learned = [
        f"{counted(found.elsewhere, 'episode')} for {spoken(name)}"
        for name, found in support.items()
        if found.elsewhere and name != "baseline" and name not in model.local.components
    ]
    method = [
        f"A conditional variational autoencoder was pre-trained on {economies} economies, with data up to "
        f"{until}. It reads where the economy stands, draws {settings.latent_dim} latent numbers, and "
        "decodes them with a recurrent network into a cycle that all the variables share.",
        "Its central path and the width of its bands are blended with those of a backbone, a vector "
        "autoregression of this history, which also supplies the noise from one period to the next.",
    ]
    if learned:
        method.append(
            f"A named scenario draws from the prior that was learned for its label, from {listed(learned)}."
        )
    if taught:
        method.append(
            f"For {listed(taught)}, the mean path is instead a regression on the library's tables or the "
            "labelled periods, and a second network learns how they vary."
        )
    assumptions = [
        "This economy behaves as others in a similar state have, in units of its own volatility.",
        "Beyond 13 quarters, growth and unemployment return to what has been normal here, and interest "
        "rates to normal inflation plus the usual real rate.",
        *(
            f"The ratio of {name} to {names[leader]} has been stable, and stays so."
            for name, leader, pull in zip(names, model.adaptation.leader, model.adaptation.pull, strict=True)
            if pull
        ),
    ]
    limitations = [
        *disagreements(model, preparation),
        "Economies share their crises, so a panel holds only about ten world cycles, and tails rest on "
        "those.",
        _NOT_A_PROBABILITY,
    ]
    if others := [
        name for name, kind in zip(names, model.economy.categories, strict=True) if kind >= OTHER_TREND
    ]:
        limitations.append(
            f"The panel has nothing like {listed(others, 6)}. Such variables rest mainly on this history, "
            "and follow the others in a stress as they have here."
        )
    limitations += [
        f"This history has no {spoken(name)} episode, so that scenario rests on other economies'."
        for name, found in support.items()
        if found.extrapolated
    ]
    hindsight = (
        f"The weights saw nothing after {until}, but their panel is revised data and may hold this "
        f"economy. The network's design was chosen on outcomes up to 2022. {_BACKBONE_HINDSIGHT}"
    )
    return _description(settings, method, assumptions, limitations, hindsight)


def described(settings: Hyperparameters, support: Mapping[str, Support]) -> Description:
    """Of a network that was trained on the history alone."""
    method = [
        f"A conditional variational autoencoder, trained on this history alone, compresses each window into "
        f"{settings.latent_dim} latent numbers, given the window's scenario label. Drawing those numbers "
        "afresh, and decoding them with a recurrent network, gives new paths."
    ]
    assumptions = ["The patterns of the history given will hold over the horizon."]
    limitations = [
        "A history holds few independent windows and fewer stresses, so tails rest on little evidence."
    ]
    if settings.backbone:
        method.append(
            "What it generates is the mean and size of the shocks to a backbone, a vector autoregression "
            "with strong priors, which carries the economy on from its last observation."
        )
        assumptions.append(
            "Interest rates are close to random walks, and growth returns to its long-run mean."
        )
    else:
        limitations.append("It does not know where the economy stands, so paths may jump at the start.")
    if settings.backbone and settings.profiles:
        method.append(
            "A named stress starts at once, and its mean path is not the network's: it comes from past "
            "episodes, or from the library's tables where there are any."
        )
        limitations.append(_NOT_A_PROBABILITY)
    limitations += [
        f"The history has no {spoken(name)} episode, so that scenario is extrapolated."
        for name, found in support.items()
        if found.extrapolated
    ]
    return _description(settings, method, assumptions, limitations, _BACKBONE_HINDSIGHT * settings.backbone)


def _description(
    settings: Hyperparameters,
    method: list[str],
    assumptions: list[str],
    limitations: list[str],
    hindsight: str,
) -> Description:
    if settings.reconstruction == "student_t":
        assumptions.append(
            f"Shocks are Student-t with {settings.tail:g} degrees of freedom, cut off far out."
        )
    if not settings.noise:
        limitations.append("It samples without its noise, so its bands are too narrow.")
    return Description(" ".join([*method, _SELECTION]), tuple(assumptions), tuple(limitations), hindsight)
