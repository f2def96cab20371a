from dataclasses import replace

import numpy as np
import pytest

from survflow.errors import SurvflowError
from survflow.synthetic.checks import check_simulation
from survflow.synthetic.simulate import simulate


def failures(simulation):
    return {check.name for check in check_simulation(simulation).checks if not check.passed}


@pytest.mark.parametrize("scenario", ["chronic", "acute", "order", "diffuse"])
def test_every_scenario_passes(scenario):
    result = check_simulation(simulate(scenario=scenario))
    result.require()
    assert result.passed and result.pearson < -0.5 and result.spearman < -0.5


def test_a_weak_signal_stops_the_run_and_names_the_knob():
    weak = simulate(signal=0.3, truth_paths=8)
    with pytest.raises(SurvflowError, match=r"r = -0\.\d\d \(Spearman .* Raise `signal`"):
        check_simulation(weak).require()
    assert not failures(simulate(weak.settings, max_correlation=-0.1))


def test_with_no_signal_the_correlation_must_be_near_zero():
    assert not failures(simulate(signal=0, truth_paths=1))
    leaking = simulate(truth_paths=1)
    assert failures(replace(leaking, settings=leaking.settings.model_copy(update={"signal": 0}))) == {
        "no correlation"
    }


def test_censoring_out_of_reach_names_the_knob():
    with pytest.raises(SurvflowError, match=r"for a target of 10%.*`follow_up`"):
        check_simulation(simulate(censoring_rate=0.1, follow_up=5, truth_paths=4)).require()


def test_risks_that_point_the_wrong_way_fail():
    simulation = simulate(subjects=500, truth_paths=4)
    upside_down = replace(
        simulation, truth=simulation.truth.assign(risk=np.subtract(1, simulation.truth.risk))
    )
    assert failures(upside_down) == {"correlation", "risk groups"}


def test_too_few_events_are_refused():
    with pytest.raises(SurvflowError, match="Raise `subjects`"):
        check_simulation(simulate(subjects=5))
