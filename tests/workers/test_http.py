import asyncio
import json
from functools import partial

import httpx2
import pytest

from vaxlabel_shared.records import MAX_BATCH_BYTES, MAX_BATCH_POSTS, MAX_JSON_VALUES, Result
from vaxlabel_workers.labelling.join import join
from vaxlabel_workers.serve import batcher, http_app

pytestmark = pytest.mark.anyio

POST = {"text": "Got my booster"}


@pytest.fixture
def anyio_backend():
    return "asyncio"


class Models:
    """Stands in for the deployments: records its batches, and answers while `working` is set."""

    def __init__(self):
        self.batches, self.down, self.working = [], [], asyncio.Event()
        self.working.set()

    async def label(self, posts):
        self.batches.append([post.text for post in posts])
        await self.working.wait()
        if any(post.text == "poison" for post in posts):
            raise RuntimeError("crashed")
        return join(posts, ["en"] * len(posts), {})


@pytest.fixture
def models():
    return Models()


@pytest.fixture
def connect(models):
    def client(token=None, caller="127.0.0.1"):
        app = http_app.http_app(models.label, lambda: models.down, token)
        transport = httpx2.ASGITransport(app, client=(caller, 1234))
        return httpx2.AsyncClient(transport=transport, base_url="http://localhost:8000")

    return client


@pytest.fixture
def post(connect):
    return partial(connect().post, "/label")


async def started(*requests):
    """Nothing here does real I/O, so a few turns of the loop bring every request to where it waits."""
    tasks = [asyncio.create_task(request) for request in requests]
    for _ in range(50):
        await asyncio.sleep(0)
    return tasks


async def test_one_post_or_many_come_back_in_the_same_shape(post):
    one = (await post(content=b'{"id": 1370000000000000001, "text": "a", "topic": "flu"}')).json()
    assert (Result(**one).id, one["meta"]) == ("1370000000000000001", {"topic": "flu"})
    texts = [f"{number} {'long ' * 100}" for number in range(200)]
    as_curl_sends = {"content-type": "application/x-www-form-urlencoded"}
    assert (await post(content='{"text": "a+b%20&こ"}', headers=as_curl_sends)).json()["text"] == "a+b%20&こ"
    many = await post(json=[{"text": text} for text in texts])
    assert [result["text"] for result in many.json()] == texts
    assert (await post(json=[])).json() == []


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"", 422, "not JSON"),
        (b"text=hello", 422, "not JSON"),
        (b'{"text": "a"}\n{"text": "b"}', 422, "or an array of posts"),
        pytest.param(b"[" + b"0," * MAX_JSON_VALUES + b"0]", 413, "JSON values", id="dense"),
        (b'"hello"', 422, "expected an object"),
        (b'[{"text": "a"}, {}]', 422, "post 1: text: is missing"),
        (b'{"text": "\xff"}', 422, "UTF-8"),
        (b'{"text": "a", "created_at": "\\ud800"}', 422, "created_at"),
        pytest.param(b"[" * 100_000, 422, "nested", id="deep"),
        pytest.param(json.dumps([POST] * (MAX_BATCH_POSTS + 1)), 413, "10,000", id="many"),
    ],
)
async def test_a_bad_request_is_told_why_and_costs_the_models_nothing(post, models, body, status, cause):
    reply = await post(content=body)
    assert (reply.status_code, models.batches) == (status, [])
    assert cause in reply.json()["detail"]


@pytest.mark.parametrize(("headers", "read"), [({"content-length": str(10**10)}, 0), ({}, 2)])
async def test_a_body_over_the_limit_is_not_read_to_its_end(post, headers, read):
    chunks = []

    async def endless():
        while True:
            chunks.append(b" " * MAX_BATCH_BYTES)
            yield chunks[-1]

    assert (await post(content=endless(), headers=headers)).status_code == 413
    assert len(chunks) == read


async def test_a_stalled_upload_is_dropped(post, monkeypatch):
    async def stalled():
        yield b"["
        await asyncio.Event().wait()

    monkeypatch.setattr(http_app, "_UPLOAD_S", 0.01)
    assert (await post(content=stalled())).status_code == 408


async def test_a_lone_post_goes_at_once_and_concurrent_ones_go_together(post, models):
    models.working.clear()
    tasks = await started(post(json={"text": "0"}))
    assert models.batches == [["0"]]
    tasks += await started(*(post(json={"text": str(number)}) for number in range(1, 30)))
    models.working.set()
    assert [(await task).json()["text"] for task in tasks] == [str(number) for number in range(30)]
    assert [len(batch) for batch in models.batches] == [1, 1, 28]


async def test_a_small_request_need_not_wait_for_all_of_a_large_one(post, models):
    models.working.clear()
    tasks = await started(post(json=[POST] * 500)) + await started(post(json={"text": "small"}))
    models.working.set()
    await asyncio.gather(*tasks)
    assert models.batches.index(["small"]) == 1


async def test_a_post_that_crashes_a_model_or_a_caller_who_leaves_fails_no_other(post, models):
    models.working.clear()
    bodies = [POST, POST, POST, POST, [POST, {"text": "poison"}], [POST, POST]]
    leaver, *tasks = await started(*(post(json=body) for body in bodies))
    leaver.cancel()
    models.working.set()
    replies = await asyncio.gather(*tasks)
    assert [reply.status_code for reply in replies] == [200, 200, 200, 500, 200]
    assert replies[3].json()["detail"].startswith("post 1:")
    assert sum("poison" in batch for batch in models.batches) == 2


@pytest.mark.parametrize(
    ("limit", "value"),
    [("MOST_REQUESTS", 3), ("_MOST_QUEUED_POSTS", 3), ("_MOST_HELD_BYTES", 3 * len(json.dumps(POST)))],
)
async def test_overload_gets_429_and_passes(post, models, monkeypatch, limit, value):
    monkeypatch.setattr(http_app, limit, value)
    models.working.clear()
    tasks = await started(*(post(json=POST) for _ in range(3)))
    refused = await post(json=POST)
    assert (refused.status_code, refused.headers["retry-after"]) == (429, "1")
    models.working.set()
    assert [(await reply).status_code for reply in [*tasks, post(json=POST)]] == [200] * 4


async def test_models_that_are_down_or_silent_give_503(connect, models, monkeypatch):
    client = connect()
    assert (await client.get("/health")).json() == {"status": "ok"}
    models.down = ["emotion"]
    for reply in await client.get("/health"), await client.post("/label", json=POST):
        assert (reply.status_code, "emotion" in reply.json()["detail"]) == (503, True)
    models.down = []
    models.working.clear()
    monkeypatch.setattr(batcher, "PATIENCE_S", 0.01)
    assert (await client.post("/label", json=POST)).status_code == 503


@pytest.mark.parametrize(
    ("caller", "headers", "status"),
    [
        ("::1", {"host": "[::1]:8000"}, 200),
        ("::ffff:127.0.0.1", {"host": "127.0.0.1:8000"}, 200),
        ("127.0.0.1", {"origin": "http://localhost:8000"}, 200),  # the docs page
        ("192.0.2.1", {}, 403),
        ("192.0.2.1", {"authorization": "Bearer "}, 403),
        ("192.0.2.1", {"x-forwarded-for": "127.0.0.1"}, 403),
        ("127.0.0.1", {"x-forwarded-for": "192.0.2.1"}, 403),
        ("127.0.0.1", {"origin": "https://page.example"}, 403),
        ("127.0.0.1", {"origin": "null"}, 403),
        ("127.0.0.1", {"host": "page.example:8000", "origin": "http://page.example:8000"}, 403),
        ("127.0.0.1", {"host": "["}, 403),
    ],
)
async def test_without_a_token_only_local_programs_are_served(connect, caller, headers, status):
    assert (await connect(caller=caller).post("/label", json=POST, headers=headers)).status_code == status


@pytest.mark.parametrize("caller", ["127.0.0.1", "192.0.2.1"])
async def test_a_token_once_set_is_asked_of_everyone(connect, caller):
    client = connect("sésame", caller)
    for given, status in {"": 401, "Bearer sés": 401, "Basic sésame": 401, "Bearer sésame": 200}.items():
        reply = await client.post("/label", json=POST, headers={"authorization": given.encode()})
        assert reply.status_code == status
    assert (await client.get("/health")).status_code == 200


async def test_openapi_describes_posts_results_and_errors(connect):
    client = connect()
    spec = (await client.get("/openapi.json")).json()
    route = spec["paths"]["/label"]["post"]
    sent = route["requestBody"]["content"]["application/json"]
    assert sent["schema"]["anyOf"][0]["required"] == ["text"]
    result = (await client.post("/label", json=sent["example"])).json()
    assert result.keys() == spec["components"]["schemas"]["Result"]["properties"].keys()
    assert route["responses"].keys() >= {"200", "401", "413", "422", "429", "503"}
    assert (await client.get("/docs")).status_code == 200
