import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from vaxlabel_shared.labels import CONCERNS, STANCES
from vaxlabel_workers.engine.engine import Outputs
from vaxlabel_workers.labelling.concerns import concern_fields
from vaxlabel_workers.models.spec import ModelSpec

SPEC = ModelSpec(
    name="any",
    task="concern",
    languages=["en"],
    architecture={"base": {"name": "any"}},
    heads={"concerns": CONCERNS, "stance": STANCES},
    gate_threshold=0.4,
)


@given(arrays(np.float32, (5, 15), elements=st.floats(-20, 20, width=32)), st.booleans())
def test_the_gates_rules(logits, gate):
    for fields in concern_fields(SPEC, Outputs(logits, np.array([0, 1, 4])), gate):
        anti = fields["stance_scores"]["anti"]
        assert (fields["stance"] == "anti") == (anti >= 0.4) or abs(anti - 0.4) < 1e-3
        assert bool(fields["concerns"]) == (fields["stance"] == "anti" or not gate)
        assert fields["concerns"] == ["none"] or "none" not in fields["concerns"]


def test_a_long_post_takes_concerns_only_from_its_hesitant_windows():
    def window(stance, concern):
        return [5.0 if label in (stance, concern) else -5.0 for _, label in SPEC.outputs]

    rows = np.array([window("anti", "rushed"), window("pro", "pharma"), window("anti", "mandatory")], "f")
    [fields] = concern_fields(SPEC, Outputs(rows, np.array([0])), gate=True)
    assert (fields["stance"], fields["concerns"]) == ("anti", ["mandatory", "rushed"])
