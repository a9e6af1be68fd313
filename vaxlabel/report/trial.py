"""Labels the post that someone tries on the dashboard. It never enters the stream, or it would be counted."""

import http.client
from collections.abc import Callable
from contextlib import closing
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import orjson

from vaxlabel_cluster.stack_address import find_http_url
from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_shared.records import ResultData, parse_post
from vaxlabel_shared.settings import load_settings
from vaxlabel_workers.labelling.options import LabelOptions

_TIMEOUT_S = 60


def trial_labeller(models: LabelOptions) -> Callable[[str], ResultData]:
    """The models that the user named; else those of the local stack; else the shipped ones, loaded here."""

    @cache
    def own() -> Any:
        from vaxlabel.labeler import Labeler

        return Labeler(concern_model=models.concern_model, emotion_model=models.emotion_model)

    def label(text: str) -> ResultData:
        parse_post({"text": text})
        if not (models.concern_model or models.emotion_model) and (url := find_http_url()):
            return _from_service(url, text)
        return dict(own().label(text).model_dump())

    return label


def _from_service(url: str, text: str) -> ResultData:
    headers = {"Content-Type": "application/json"}
    if token := load_settings().api_token:
        headers["Authorization"] = f"Bearer {token.get_secret_value()}"
    try:
        with closing(http.client.HTTPConnection(urlsplit(url).netloc, timeout=_TIMEOUT_S)) as connection:
            connection.request("POST", "/label", orjson.dumps({"text": text}), headers)
            response = connection.getresponse()
            body = response.read()
    except (OSError, http.client.HTTPException) as error:
        raise VaxlabelError(f"the service at {url} does not answer: {error}") from None
    if response.status != http.HTTPStatus.OK:
        raise VaxlabelError(f"the service answered {response.status}: {body.decode(errors='replace')[:300]}")
    return dict(orjson.loads(body))
