"""Detects languages in a second process. It is half of a Consumer's work, and a Consumer has one core."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from vaxlabel_shared.language import detect_language
from vaxlabel_shared.records import Post


class LanguageHelper:
    def detect(self, texts: list[str], tags: list[Any]) -> list[str]:
        return list(map(detect_language, texts, tags))


@cache
def _helper() -> Any:
    """Starts on first use, on this node, and ends with this process."""
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    return ray.remote(LanguageHelper).options(num_cpus=0, max_restarts=-1, scheduling_strategy=here).remote()


async def languages_from_helper(posts: Sequence[Post]) -> list[str]:
    return list(await _helper().detect.remote([post.text for post in posts], [post.lang for post in posts]))
