"""The conditional variational autoencoder."""

from stresskit import hookimpl


@hookimpl
def stresskit_generators() -> dict[str, str]:
    return {
        "cvae": "stresskit_cvae.estimator:CVAE",
        "cvae_reference": "stresskit_cvae.estimator:ReferenceCVAE",
    }
