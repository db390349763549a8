"""The calls of a validation without a file: reads of the loaded data, then inserts and reads."""

from collections.abc import Iterator
from datetime import timedelta
from itertools import pairwise
from pathlib import Path

from rowhop.suites.snb.checks.scene import Question, Scene
from rowhop.suites.snb.landmarks import Around, Landmarks
from rowhop.suites.snb.operations import COMPLEX, in_category
from rowhop.suites.snb.workload import inputs
from rowhop_loader.snb import folders

_PARAMETER_ROWS = 4


def every(landmarks: Landmarks, parameters: Path | None) -> Iterator[Question]:
    if parameters and parameters.is_dir():
        listed = inputs.read_parameters(folders.parameters_folder(parameters), in_category(COMPLEX))
        for name, rows in listed.items():
            yield from (Question(name, list(row.arguments)) for row in rows[:_PARAMETER_ROWS])
    for number, start in enumerate(landmarks.starts):
        yield from _reads_around(start, month=12 - number)
    persons = [start.person for start in landmarks.starts]
    for pair in [*pairwise([*persons, persons[0]]), (persons[0], persons[0])]:
        yield from (Question(name, list(pair)) for name in ("IC13", "IC14"))
    if landmarks.backdrop.city_ids:
        yield from Scene(landmarks.backdrop, hub=persons[0]).questions()
        later = landmarks.backdrop.latest + timedelta(days=365)
        for name in ("IC2", "IC9"):
            yield Question(name, [persons[0], later])
        yield from _reads_around(landmarks.starts[0], month=1)


def _reads_around(start: Around, month: int) -> Iterator[Question]:
    arguments: dict[str, list[object]] = {
        "IC1": [start.first_name],
        "IC2": [start.written_at],
        "IC3": [start.country_x, start.country_y, start.abroad_at, start.days],
        "IC4": [start.written_at, 60],
        "IC5": [start.joined_at],
        "IC6": [start.tag],
        "IC9": [start.written_at],
        "IC10": [month],
        "IC11": [start.job_country, start.job_year],
        "IC12": [start.tag_class],
        **{name: [] for name in ("IC7", "IC8", "IS1", "IS2", "IS3")},
    }
    for name, others in arguments.items():
        yield Question(name, [start.person, *others])
    for message in start.messages:
        yield from (Question(name, [message]) for name in ("IS4", "IS5", "IS6", "IS7"))
