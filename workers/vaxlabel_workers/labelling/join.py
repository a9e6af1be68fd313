"""What happens before and after the models, wherever those run."""

from collections.abc import Mapping, Sequence

from vaxlabel_shared.labels import TASKS, Task
from vaxlabel_shared.language import detect_language
from vaxlabel_shared.records import Post, Result, ResultData
from vaxlabel_workers.labelling.labeller import Part

_EMPTY_RESULT = dict.fromkeys(Result.model_fields)


def languages_of(posts: Sequence[Post]) -> list[str]:
    return [detect_language(post.text, post.lang) for post in posts]


def join(
    posts: Sequence[Post], languages: Sequence[str], parts: Mapping[Task, Sequence[Part | None]]
) -> list[ResultData]:
    results: list[ResultData] = [
        {**_EMPTY_RESULT, **vars(post), "lang": language, "models": dict.fromkeys(TASKS)}
        for post, language in zip(posts, languages, strict=True)
    ]
    for task, its_parts in parts.items():
        for result, part in zip(results, its_parts, strict=True):
            if part:
                result.update(part.fields)
                result["models"][task] = part.model
    return results
