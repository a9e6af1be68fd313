"""Each fault strikes a service that has a backlog, and returns once its cause is gone.

The clock starts at the strike. A fault that holds the service down starts it again when it lets go.
"""

import random
import time
from collections.abc import Callable
from dataclasses import dataclass

import orjson

from benchmarks.chaos.fragile import POISON
from benchmarks.chaos.service import Service
from benchmarks.chaos.traffic import KEYS, ChaosError, Traffic
from vaxlabel_shared.archive.folder import Archive
from vaxlabel_shared.streams.client import Streams
from vaxlabel_shared.streams.keys import GROUP
from vaxlabel_shared.streams.status import read_status

_CONTESTED = "two consumers want this vaccine tweet"
_LONG_AGO_MS = 3_600_000


@dataclass
class Scene:
    service: Service
    traffic: Traffic
    rng: random.Random
    outage_s: float
    """Longer than the socket timeout."""

    def deploy(self, replicas: int) -> None:
        self.service.replicas = replicas
        self.service.deploy()
        self.await_replicas()

    def await_replicas(self) -> None:
        def all_there() -> bool:
            counts = {len(self.service.replicas_of(name)) for name in ("Consumer", "Concern", "Emotion")}
            return counts == {self.service.replicas}

        self.traffic.wait(all_there, f"{self.service.replicas} replicas of each")


Fault = Callable[[Scene], str | None]


def replica(scene: Scene) -> None:
    """kill -9 of a model replica"""
    scene.await_replicas()
    scene.service.replicas_of(scene.rng.choice(["Concern", "Emotion"]))[0].kill()


def consumer(scene: Scene) -> None:
    """kill -9 of the Consumer"""
    scene.await_replicas()
    scene.service.replicas_of("Consumer")[0].kill()


def node(scene: Scene) -> None:
    """kill -9 of the worker node"""
    scene.service.kill("worker")
    scene.service.start_worker()


def stack(scene: Scene) -> None:
    """kill -9 of the whole stack"""
    scene.service.kill()
    scene.service.start()


def models_out(scene: Scene) -> str:
    """no models at all"""
    scene.service.kill("worker")
    scene.traffic.sleep(scene.outage_s)
    scene.traffic.start_clock()
    scene.service.start_worker()
    return f"for {scene.outage_s:.0f} s"


def archiver(scene: Scene) -> None:
    """kill -9 of the archiver, twice"""
    service, traffic = scene.service, scene.traffic
    service.kill("archiver")
    reached = Archive(service.archive).end
    service.start_archiver()
    traffic.wait(lambda: Archive(service.archive).end != reached, "the archive to grow")
    traffic.sleep(scene.rng.uniform(0, 1))
    service.kill("archiver")
    service.start_archiver()


def push(scene: Scene) -> str:
    """kill -9 of `push`, which is run again"""
    service, traffic = scene.service, scene.traffic
    traffic.trickling = False
    traffic.settle()
    tweets, file = traffic.make(2000), service.folder / "tweets.jsonl"
    file.write_bytes(b"\n".join(map(orjson.dumps, tweets)))
    traffic.expect(tweets)

    def added() -> int:
        return traffic.redis.xinfo_stream(KEYS.tweets)["entries-added"]

    before, pushing = added(), service.launch("push", file)
    while added() == before and pushing.is_running():
        pass  # it would be done within one sleep
    service.kill("push")
    first = added() - before
    traffic.trickling = True
    service.run("push", file)
    return f"after {first} of its entries"


def race(scene: Scene) -> None:
    """two Consumers racing for an entry"""
    traffic, wire = scene.traffic, scene.service.wire
    scene.deploy(2)
    traffic.settle()  # so that its commit is small, and passes the wire in one piece
    [tweet] = traffic.make(1)
    tweet["text"] = _CONTESTED
    wire.hold_commits_of(_CONTESTED)
    entry_id, owners = traffic.send([tweet]), set()

    def changed_hands() -> bool:
        if owner := traffic.pending().get(entry_id):
            owners.add(owner)
            if len(owners) == 1:  # it passes for abandoned, as if its Consumer had stalled
                traffic.redis.xclaim(KEYS.tweets, GROUP, owner, 0, [entry_id], idle=_LONG_AGO_MS, justid=True)
        return len(owners) > 1

    traffic.wait(lambda: wire.commits_held, "the first commit")
    traffic.wait(changed_hands, "the other Consumer to take the entry")
    held = wire.commits_held
    traffic.wait(lambda: wire.commits_held > held, "the second commit")
    wire.release_commits()


def scale_down(scene: Scene) -> str:
    """a scale-down"""
    if scene.service.replicas == 1:
        scene.deploy(2)
    scene.deploy(1)
    return "models and Consumer, from 2 to 1"


def redeploy(scene: Scene) -> None:
    """a redeploy"""
    old = scene.service.replicas_of("Consumer") + scene.service.replicas_of("Concern")
    scene.service.args["gate"] = not scene.service.args.get("gate", True)
    scene.deploy(1)
    scene.traffic.wait(lambda: not any(each.is_running() for each in old), "the old replicas to end")


def redis_restart(scene: Scene) -> None:
    """kill -9 of Redis"""
    scene.service.kill("redis")
    scene.service.start_redis()


def unreachable(scene: Scene) -> str:
    """Redis unreachable"""
    scene.service.wire.go_silent()
    scene.traffic.sleep(scene.outage_s)
    scene.service.wire.mend()
    scene.traffic.start_clock()
    return f"for {scene.outage_s:.0f} s"


def out_of_memory(scene: Scene) -> str:
    """Redis out of memory"""
    traffic = scene.traffic
    traffic.redis.config_set("maxmemory", 1)
    backlog = len(traffic.unfinished)
    traffic.wait(lambda: not traffic.unfinished, "a full Redis to drain")
    traffic.redis.config_set("maxmemory", 0)
    return f"{backlog:,} tweets drained while full"


def lost_reply(scene: Scene) -> None:
    """replies lost after 3 commits"""
    wire = scene.service.wire
    wire.replies_to_lose = 3
    scene.traffic.wait(lambda: wire.replies_to_lose <= 0, "three commits")


def group_deleted(scene: Scene) -> None:
    """the group deleted"""
    scene.traffic.redis.xgroup_destroy(KEYS.tweets, GROUP)


def _destroy_input(scene: Scene, *command: object) -> str:
    """These tweets are gone for good. The loss must be reported, and they are then sent again."""
    traffic, streams = scene.traffic, Streams(scene.traffic.redis, KEYS)
    known = read_status(streams).lost_entries
    traffic.burst(1500)  # more than the Consumer takes at once
    traffic.redis.execute_command(*command)
    time.sleep(0.002)  # within the same millisecond, a new stream gives out the old one's last id again
    earlier = list(traffic.entries)
    traffic.send(probe := traffic.make(1))
    traffic.wait(lambda: probe[0]["id"] not in traffic.unfinished, "work to go on")
    traffic.wait(lambda: traffic.pending().keys().isdisjoint(earlier), "the entries in hand")
    traffic.sleep(0)
    destroyed = [entry_id for entry_id in earlier if not traffic.is_finished(entry_id)]
    traffic.wait(lambda: read_status(streams).lost_entries > known, "`status` to report the loss")
    reported = read_status(streams).lost_entries - known
    for entry_id in destroyed:
        traffic.send(traffic.entries.pop(entry_id))
    return f"{len(destroyed)} entries destroyed, {reported} reported; sent again"


def stream_deleted(scene: Scene) -> str:
    """the input stream deleted"""
    return _destroy_input(scene, "DEL", KEYS.tweets)


def stream_trimmed(scene: Scene) -> str:
    """the input stream trimmed"""
    return _destroy_input(scene, "XTRIM", KEYS.tweets, "MAXLEN", 1)


def idle(scene: Scene) -> str:
    """an idle spell"""
    traffic = scene.traffic
    traffic.trickling = False
    traffic.settle()
    traffic.sleep(scene.outage_s)
    traffic.start_clock()
    traffic.trickling = True
    return f"for {scene.outage_s:.0f} s"


def poison(scene: Scene) -> str:
    """a tweet that crashes a replica"""
    traffic, tweets = scene.traffic, scene.traffic.make(50)
    culprit = scene.rng.choice(tweets)
    culprit["text"] = POISON
    traffic.bad.add(culprit["id"])
    traffic.send(tweets)
    traffic.wait(lambda: culprit["id"] not in traffic.unfinished, "the tweet's rejection")
    if not traffic.rejected[culprit["id"]]:
        raise ChaosError("the poisoned tweet crashed nothing")
    return "one of an entry of 50"


# The order of the groups is drawn by the seed.
GROUPS: list[list[Fault]] = [
    *([fault] for fault in (replica, consumer, node, stack, models_out, archiver, push, redeploy, poison)),
    *([fault] for fault in (redis_restart, unreachable, out_of_memory, lost_reply, idle)),
    *([fault] for fault in (group_deleted, stream_deleted, stream_trimmed)),
    [race, scale_down],
]
