"""knock.py ADDRESS PORT...: how each port of a test's own machine treats a client that has no credential."""

import http.client
import json
import socket
import sys

import grpc

# One call of each of Ray's gRPC services.
CALLS = [
    "/ray.rpc.NodeInfoGcsService/GetAllNodeInfo",
    "/ray.rpc.NodeManagerService/GetSystemConfig",
    "/ray.rpc.CoreWorkerService/NumPendingTasks",
    "/ray.rpc.ObjectManagerService/Pull",
    "/ray.rpc.ReporterService/HealthCheck",
    "/ray.rpc.RayletDriver/ClusterInfo",
    "/ray.serve.ASGIService/HandleRequest",
]


def by_http(address, port):
    connection = http.client.HTTPConnection(address, port, timeout=30)
    connection.request("GET", "/")
    status = connection.getresponse().status
    return "refused" if status in (401, 403) else f"HTTP {status}"


def by_grpc(address, port):
    codes = set()
    with grpc.insecure_channel(f"{address}:{port}") as channel:
        for call in CALLS:
            try:
                channel.unary_unary(call)(b"", timeout=30)
                return f"answers {call}"
            except grpc.RpcError as error:
                codes.add(error.code().name)
    if codes == {"UNAVAILABLE"}:  # a worker that ended meanwhile
        return "closed" if is_closed(address, port) else "unknown protocol"
    return "refused" if codes - {"UNIMPLEMENTED"} == {"UNAUTHENTICATED"} else f"gRPC {sorted(codes)}"


def is_closed(address, port):
    with socket.socket() as probe:
        return bool(probe.connect_ex((address, port)))


def knock(address, port):
    if is_closed(address, port):
        return "closed"
    try:
        return by_http(address, port)
    except (http.client.HTTPException, ConnectionError):
        return by_grpc(address, port)


print(json.dumps({port: knock(sys.argv[1], int(port)) for port in sys.argv[2:]}))
