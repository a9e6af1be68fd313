from itertools import combinations

import orjson
import pytest

from vaxlabel_shared.labels import TASKS
from vaxlabel_shared.records import parse_post
from vaxlabel_workers.labelling.join import join
from vaxlabel_workers.labelling.json_join import encode_parts, join_as_json
from vaxlabel_workers.labelling.labeller import TaskLabeller
from vaxlabel_workers.labelling.options import LabelOptions


@pytest.mark.parametrize("tasks", [TASKS, *combinations(TASKS, 1)])
def test_joining_as_json_gives_the_same_bytes(tasks, concern_model, emotion_model):
    posts = [
        parse_post({"text": 'No "jab" }{', "id": 1, "where": {"a": [1]}}),
        *[parse_post({"text": "注射"})] * 2,
    ]
    languages, texts = ["en", "ja", "de"], [post.text for post in posts]
    options = LabelOptions(concern_model=concern_model, emotion_model=emotion_model)
    parts = {task: TaskLabeller(task, options).label(texts, languages) for task in tasks}
    encoded = {task: encode_parts(task, its_parts) for task, its_parts in parts.items()}
    assert orjson.dumps(join_as_json(posts, languages, encoded)) == orjson.dumps(
        join(posts, languages, parts)
    )
