"""The papers' way: a BERT-base classifier in the Transformers pipeline, in fp32."""

import transformers
from job import MODEL, measure

# On a CPU, the pipeline's docs advise against batching.
classify = transformers.pipeline("text-classification", str(MODEL), top_k=None, function_to_apply="none")
labels = list(classify.model.config.id2label.values())


def predict(texts: list[str]) -> list[list[float]]:
    scores = ({each["label"]: each["score"] for each in result} for result in classify(texts))
    return [[by_label[label] for label in labels] for by_label in scores]


measure(predict)
