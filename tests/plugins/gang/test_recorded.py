"""Answers that KAI Scheduler and Coscheduling gave. `python -m hack.fidelity.gangs` compares the whole samples."""

import pytest

from hack.fidelity.cases import agrees
from hack.fidelity.gangs import GENERATORS, recorded

KNOWN_TO_DIFFER = {"kai": set(), "coscheduling": {200028}}


def differing(program, answers):
    return {answer["seed"] for answer in answers if not agrees(GENERATORS[program](answer["seed"]), answer)}


@pytest.mark.parametrize(("program", "count"), [("kai", 100), ("coscheduling", 40)])
def test_kss_does_what_the_real_program_did(program, count):
    answers = recorded(program)[:count]
    assert len(answers) == count
    assert differing(program, answers) <= KNOWN_TO_DIFFER[program]


@pytest.mark.parametrize("program", GENERATORS)
def test_cases_that_turn_on_a_corner_of_the_real_program(program):
    """Chosen from thousands: those that show KAI's own count of GPUs, or the order of kube-scheduler's heap."""
    answers = recorded(f"{program}-corners")
    assert len(answers) > 20
    assert not differing(program, answers)
