"""Blocks of JSON Lines results as the flat table layout, without a Python object for each result."""

from collections.abc import Iterable
from typing import Any

import orjson
import polars as pl
import pyarrow as pa
import pyarrow.json

from vaxlabel.analysis.columns import HESITANT_SCORE
from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_shared.formats.table import FIRST_COLUMNS, META_PREFIX, POST_COLUMNS, RECEIVED_AT
from vaxlabel_shared.labels import HESITANT, PERSPECTIVES, TASKS

NOT_RESULTS = "does not hold results; make them with `vaxlabel label` or `vaxlabel export`"

_LONGEST_LINE_BYTES = 4_000_000


class JsonLines:
    """Parses with a fixed schema, which is fast, and widens it when a new model brings new labels."""

    def __init__(self, meta_columns: Iterable[str]):
        self._meta_columns = list(meta_columns)
        self._text_meta = self._meta_columns  # emptied once a value is found not to be a string
        self._kinds: set[tuple[Any, ...]] = set()
        self._labels: dict[str, dict[str, None]] = {head: {} for head in ("score", *PERSPECTIVES)}

    def parse(self, block: bytes) -> pl.DataFrame:
        try:
            frame = self._read(block)
        except pa.ArrowInvalid:
            self._text_meta = []
            frame = self._read(block)
        kinds = frame.select("concern_model", "emotion_model", pl.col("concerns", "emotions").is_null())
        firsts = kinds.with_row_index().unique(kinds.columns, keep="first", maintain_order=True).rows()
        if unseen := {row[1:]: row[0] for row in firsts if row[1:] not in self._kinds}:
            lines = [line for line in block.split(b"\n") if line.strip()]
            for kind, index in unseen.items():
                self._learn(orjson.loads(lines[index]))
                self._kinds.add(kind)
            frame = self._read(block)
        heads = {"score": pl.col("concern_scores")}
        heads |= {perspective: pl.col("emotions").struct[perspective] for perspective in PERSPECTIVES}
        return frame.select(
            *FIRST_COLUMNS,
            RECEIVED_AT,
            pl.col("stance_scores").struct[HESITANT].alias(HESITANT_SCORE),
            *(
                heads[head].struct[label].alias(f"{head}_{label}")
                for head, labels in self._labels.items()
                for label in labels
            ),
        ).with_columns(self._meta(frame, block))

    def _learn(self, result: dict[str, Any]) -> None:
        if "text" not in result or not {"concerns", "emotions"} & result.keys():
            raise VaxlabelError(NOT_RESULTS)
        for head, scores in {"score": result.get("concern_scores"), **(result.get("emotions") or {})}.items():
            if head in self._labels and scores:
                self._labels[head] |= dict.fromkeys(scores)

    def _read(self, block: bytes) -> pl.DataFrame:
        def scores(labels: Iterable[str]) -> Any:
            return pa.struct(dict.fromkeys(labels or [""], pa.float32()))

        schema = pa.schema(
            {
                **dict.fromkeys((*POST_COLUMNS, "stance", RECEIVED_AT), pa.string()),
                **(
                    {"meta": pa.struct(dict.fromkeys(self._text_meta, pa.string()))}
                    if self._text_meta
                    else {}
                ),
                "concerns": pa.list_(pa.string()),
                "stance_scores": scores([HESITANT]),
                "concern_scores": scores(self._labels["score"]),
                "emotions": pa.struct({each: scores(self._labels[each]) for each in PERSPECTIVES}),
                "models": pa.struct(dict.fromkeys(TASKS, pa.string())),
            }
        )
        table = schema.empty_table()
        if block and not block.isspace():
            table = pyarrow.json.read_json(
                pa.BufferReader(block),
                pyarrow.json.ReadOptions(block_size=_LONGEST_LINE_BYTES),
                pyarrow.json.ParseOptions(schema, unexpected_field_behavior="ignore"),
            )
            table.validate(full=True)  # the parser lets bad UTF-8 through
        models = (pl.col("models").struct[task].alias(f"{task}_model") for task in TASKS)
        return pl.DataFrame(table).with_columns(models)

    def _meta(self, frame: pl.DataFrame, block: bytes) -> list[pl.Series]:
        if not self._meta_columns:
            return []
        if not self._text_meta:  # Polars is slower than Arrow, but reads a value of any type as text
            frame = pl.read_ndjson(
                block, schema={"meta": pl.Struct(dict.fromkeys(self._meta_columns, pl.String))}
            )
        meta = frame["meta"]
        return [meta.struct[name].alias(META_PREFIX + name) for name in self._meta_columns]
