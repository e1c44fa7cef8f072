"""One plugin of each kind."""

from stresskit import hookimpl


@hookimpl
def stresskit_generators():
    return {"white_noise": "stresskit_example.parts:WhiteNoise"}


@hookimpl
def stresskit_validators():
    return {"first_step": "stresskit_example.parts:FirstStep"}


@hookimpl
def stresskit_reporters():
    return {"contents": "stresskit_example.parts:Contents"}
