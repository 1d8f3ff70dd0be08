import numpy as np
import pytest
from pytest import approx  # noqa: PT013

from optatlas.core.errors import InputError
from optatlas.emulators.theory import Advection, Diffusion, Poisson, fit_simulated

EQUATIONS = [Advection(-3.0), Diffusion(0.3), Poisson(10)]


def test_advection_known_answers():
    slow, fast = Advection(-0.3), Advection(-3.0)
    assert slow.fit(0.01) == approx([0.2995389641, 0.7001063929], abs=1e-9)
    assert slow.ratio(0.01, 0.1) == approx(0.6150712504, abs=1e-9)
    assert slow.ratio(0.01, 0.1, part="phase") == approx(0.1638107191, abs=1e-9)
    assert slow.ratio(0.1, 0.01) == approx(39.4132244, abs=1e-6)
    assert fast.fit(0.01) == approx([2.8643486917, -1.8982615188], abs=1e-9)
    assert fast.ratio(0.01, 0.05) == approx(-0.6542935655, abs=1e-9)
    assert abs(fast.ansatz(fast.fit(0.01), 0.05)) == approx(1.2106046256, abs=1e-9)


def test_diffusion_and_poisson_known_answers():
    assert Diffusion(0.3).fit(0.01) == approx([0.2998225106], abs=1e-9)
    assert Diffusion(0.3).ratio(0.01, 0.1) == approx(0.0717479012, abs=1e-9)
    assert Diffusion(3.0).ratio(0.1, 0.2) == approx(-1.7749929788, abs=1e-9)
    assert Poisson(10).fit(0.1) == approx([0.8798907526], abs=1e-9)
    assert Poisson(10).ratio(0.1, 0.05) == approx(0.1873839679, abs=1e-9)


def test_fit_to_exact_advection_matches_its_formula():
    gamma, angle = -0.3, 2 * np.pi * 0.07
    expected = np.array([-np.sin(gamma * angle), np.sin((1 + gamma) * angle)]) / np.sin(angle)
    assert Advection(gamma).fit(0.07, "exact") == approx(expected)


@pytest.mark.parametrize("equation", EQUATIONS, ids=str)
def test_ratio_is_one_on_the_training_mode_and_simulation_agrees(equation):
    assert equation.ratio(0.05, 0.05, steps=3) == approx(1)
    assert fit_simulated(equation, 5) == approx(equation.fit(0.05), abs=1e-10)


def test_explicit_schemes_are_recovered_from_any_modes():
    assert Advection(-0.9).fit([0.01, 0.2], "explicit") == approx([0.9, 0.1])
    assert Diffusion(0.3).fit([0.01, 0.2], "explicit") == approx([0.3])
    assert Diffusion(0.3).ratio(0.01, 0.3, trained_on="explicit", reference="explicit") == approx(
        0, abs=1e-9
    )


def test_zero_over_zero_is_undefined():
    assert np.isnan(Diffusion(0.3).ratio(0.1, 0.1, reference="implicit"))


def test_unknown_scheme_is_named():
    with pytest.raises(InputError, match="did you mean 'jacobi'"):
        Poisson(3).fit(0.1, "jakobi")
