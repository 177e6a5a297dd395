import numpy as np
import pytest
from factories import random_model
from hypothesis import given
from hypothesis import strategies as st
from known_maps import lozi, map_model, spiral, tent

from palrnn.analysis.fixed_points import fixed_points
from palrnn.analysis.regions import visited_regions
from palrnn.analysis.runs import run_orbit


def test_the_lozi_map_has_its_two_saddles():
    points = sorted(fixed_points(lozi(1.7, 0.5)), key=lambda point: point.state[1])
    assert [point.state[1] for point in points] == pytest.approx([-1 / 1.2, 1 / 2.2])
    assert [point.kind for point in points] == ["saddle", "saddle"]
    assert points[0].spectral_radius == pytest.approx((1.7 + np.sqrt(1.7**2 + 2)) / 2)


def test_a_solution_outside_its_own_region_is_no_fixed_point():
    (point,) = fixed_points(tent(0.5))
    assert (point.state[0], point.kind) == (pytest.approx(2 / 3), "stable node")


def test_foci_and_singular_regions():
    assert [fixed_points(spiral(r))[0].kind for r in (0.9, 1.1)] == [
        "stable focus",
        "unstable focus",
    ]
    assert fixed_points(map_model([[1.0]], [1.0], 0)) == []


def test_a_point_on_a_boundary_counts_once():
    assert len(fixed_points(map_model(0.5 * np.eye(2), [0.0, 0.0], 2))) == 1


@given(st.integers(0, 99), st.sampled_from([0, 3, 14]))
def test_the_point_that_an_orbit_settles_on_is_found(seed, gated):
    model = random_model(seed, 14, gated, channels=14)
    end = run_orbit(model, model.init_mean, 5_000).values[-1]
    points = fixed_points(model)
    assert any(point.stable and np.allclose(point.state, end) for point in points)


def test_regions_of_the_lozi_map_are_the_signs_of_x():
    regions = visited_regions(lozi(), 2_000)
    positive = regions.values[:, 1] > 0
    assert np.array_equal(regions.patterns[regions.labels, 0], positive)
    assert regions.occupancy == pytest.approx([positive.mean(), 1 - positive.mean()])
    down, up = (np.sum(np.diff(positive.astype(int)) == jump) for jump in (-1, 1))
    assert regions.transitions.tolist() == [[0, 1, down], [1, 0, up]]


def test_linear_and_diverged_models_have_one_region_and_none():
    assert visited_regions(spiral(0.9), 100).occupancy.tolist() == [1]
    assert visited_regions(tent(3.0), 100).occupancy.size == 0
