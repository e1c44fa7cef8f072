import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from stresskit.data.variables import Variable
from stresskit.statespace.basis import Basis
from stresskit.statespace.coordinates import Coordinates

TRANSFORMS = ["none", "log", "difference", "log_difference"]


@given(
    arrays(float, (6, 6), elements=st.floats(0.01, 1e4), unique=True),
    st.lists(st.sampled_from(TRANSFORMS), min_size=3, max_size=3),
)
def test_model_coordinates_are_reversible(values, transforms):
    variables = [Variable(name=str(i), kind="level", transform=t) for i, t in enumerate(transforms)]
    variables += [
        Variable(name=name, kind="interest_rate", transform="none", base=base)
        for name, base in [("top", "middle"), ("middle", "bottom"), ("bottom", None)]
    ]
    coordinates = Coordinates(variables)
    levels = coordinates.link(values)
    basis = Basis.of(coordinates, coordinates.stationary(levels), levels)
    restored = coordinates.bounded_values(basis.levels(basis.states(levels)[None, 1:], levels[0]))
    np.testing.assert_allclose(restored[0], values[1:], rtol=1e-6, atol=1e-6)


def rates():
    return Coordinates(
        [
            Variable(name="prime", kind="interest_rate", transform="none", base="bill", min_spread=1),
            Variable(name="bill", kind="interest_rate", transform="none", lower=0),
        ]
    )


def test_a_spread_rides_on_its_floored_base():
    levels = np.array([[[1.0, -2.0], [2.2, 2.0]]])
    np.testing.assert_allclose(rates().bounded_values(levels), [[[3, 0], [3, 2]]])


def test_a_fixed_rate_pushes_its_free_base_down():
    levels, fixed = np.array([[[4.0, 3.5]]]), np.array([[4.0, np.nan]])
    np.testing.assert_allclose(rates().bounded_values(levels, fixed), [[[4, 3]]])
