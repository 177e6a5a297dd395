import numpy as np
import pytest
from scipy.integrate import solve_ivp

from palrnn.support.errors import InputError
from palrnn.systems.simulation import SYSTEMS, advance, axis_scales, simulate

FIELDS = {
    "lorenz63": lambda x, y, z: [10 * (y - x), x * (28 - z) - y, x * y - 8 * z / 3],
    "rossler": lambda x, y, z: [-y - z, x + 0.2 * y, 0.2 + z * (x - 5.7)],
    "lorenz96": lambda *x: (np.roll(x, -1) - np.roll(x, 2)) * np.roll(x, 1) - np.array(x) + 8,
}


def spectrum(name, dt, interval, rounds):
    """Exponents by QR on central differences of the simulator itself."""
    state = simulate(name, 1, 0, 0, seed=0)[0]
    still, frame, total = np.zeros((interval, state.size)), np.eye(state.size), 0.0

    def flow(start):
        return advance(name, start, dt, still)[-1]

    for _ in range(rounds):
        moved = [(flow(state + 1e-5 * v) - flow(state - 1e-5 * v)) / 2e-5 for v in frame.T]
        frame, triangle = np.linalg.qr(np.transpose(moved))
        total += np.log(np.abs(np.diag(triangle)))
        state = flow(state)
    return total / (rounds * interval * dt)


@pytest.mark.parametrize("dt", [0.01, 0.02])
def test_lorenz63_has_its_known_spectrum_at_either_step(dt):
    found = spectrum("lorenz63", dt, round(0.5 / dt), 3000)
    assert found == pytest.approx(SYSTEMS["lorenz63"].lyapunov, abs=0.02)
    assert found.sum() == pytest.approx(-(10 + 1 + 8 / 3), abs=2e-3)


def test_rossler_has_its_known_spectrum():
    found = spectrum("rossler", 0.08, 12, 5000)
    assert found == pytest.approx(SYSTEMS["rossler"].lyapunov, abs=0.012)


def test_lorenz96_is_chaotic_and_its_exponents_sum_to_minus_its_dimension():
    found = spectrum("lorenz96", 0.04, 10, 300)
    assert found.sum() == pytest.approx(-20, abs=0.02)
    assert found[0] > 1


@pytest.mark.parametrize("name", SYSTEMS)
def test_a_step_follows_the_equations(name):
    first, second = simulate(name, 2, 0, 0, seed=1)
    exact = solve_ivp(lambda _, x: FIELDS[name](*x), (0, SYSTEMS[name].dt), first, rtol=1e-10)
    assert second == pytest.approx(exact.y[:, -1], abs=2e-3 if name == "lorenz96" else 2e-5)


def test_noise_has_the_stated_size():
    hidden = simulate("lorenz63", 4000, 0.3, 0.0, seed=2)
    seen = simulate("lorenz63", 4000, 0.3, 0.5, seed=2)
    drift = np.array([advance("lorenz63", x, 0.01, np.zeros((1, 3)))[0] for x in hidden[:-1]])
    scale = axis_scales("lorenz63")
    assert scale == pytest.approx([7.92, 9.01, 8.62], rel=0.01)
    assert (hidden[1:] - drift).std(axis=0) == pytest.approx(0.3 * 0.1 * scale, rel=0.05)
    assert (seen - hidden).std(axis=0) == pytest.approx(0.5 * scale, rel=0.05)


def test_noisy_rossler_keeps_z_positive():
    assert simulate("rossler", 80_000, 0.1, 0.0, seed=0)[:, 2].min() > 0


def test_seeds_repeat_and_differ():
    first, again, other = (simulate("lorenz63", 50, 0.1, 0.1, seed) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.allclose(first, other)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("lorenz", 10, 0, 0), "choose from"),
        (("lorenz63", 0, 0, 0), "steps"),
        (("rossler", 50_000, 5.0, 0), "lower the noise"),
    ],
)
def test_bad_requests_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        simulate(*arguments, seed=0)
