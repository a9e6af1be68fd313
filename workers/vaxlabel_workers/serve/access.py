"""Who may label over HTTP: whoever has the token or, where none is set, programs on this machine."""

from hmac import compare_digest
from ipaddress import ip_address
from urllib.parse import urlsplit

from fastapi import HTTPException, Request

_PROXY_HEADERS = ("forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-real-ip")


def check_token(given: str | None, token: str) -> None:
    # Starlette decodes headers as Latin-1, so this gives back the bytes that were sent.
    if not compare_digest((given or "").encode("latin-1"), token.encode()):
        detail = "send the service's VAXLABEL_API_TOKEN in the header `Authorization: Bearer TOKEN`"
        raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})


def check_local(request: Request) -> None:
    if caller := _outside_caller(request):
        raise HTTPException(403, f"to serve {caller}, start the service with VAXLABEL_API_TOKEN set")


def _outside_caller(request: Request) -> str | None:
    # A proxy makes any caller look local, and Uvicorn rewrites the client's address from such headers.
    if any(name in request.headers for name in _PROXY_HEADERS):
        return "requests through a proxy"
    if not (request.client and _is_loopback(request.client.host)):
        return "other machines"
    # A web page can make the user's browser call loopback: directly, or by pointing its own name there.
    host = request.headers.get("host", "localhost")
    if not _is_loopback(_without_port(host)):
        return "a host name other than localhost"
    if request.headers.get("origin") not in (None, f"{request.scope['scheme']}://{host}"):
        return "web pages"
    return None


def _without_port(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _is_loopback(name: str) -> bool:
    try:
        address = ip_address(name)
    except ValueError:
        return name == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback
