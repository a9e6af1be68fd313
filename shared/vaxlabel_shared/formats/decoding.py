"""Bytes as text, in blocks of whole lines. Nothing waits for more of a pipe than has arrived."""

import codecs
import io
from collections.abc import Iterable, Iterator

import chardet

from vaxlabel_shared.formats.row import MAX_ROW_CHARACTERS, UnreadableError

BLOCK_BYTES = 1 << 16

_LONG_LINE_CHARACTERS = 1 << 20
# Given more single-byte code pages to choose from, chardet misreads short English files.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp932")
_ASCII = bytes(range(128))

# Undecodable bytes become a lone surrogate, which spoils its own row and no other.
codecs.register_error("vaxlabel.mark", lambda error: ("\udcff", getattr(error, "end", 0)))


def text_blocks(stream: io.BufferedIOBase, encoding: str | None) -> Iterator[str]:
    """Only a very long line is split between blocks."""
    held = ""
    for text in _decoded(stream, encoding):
        end = text.rfind("\n") + 1
        if end or len(held) > _LONG_LINE_CHARACTERS:
            # Files that were joined with `cat` have byte order marks inside.
            yield (held + text[:end]).removeprefix("\ufeff").replace("\n\ufeff", "\n")
            held = ""
        held += text[end:]
    if held:
        yield held.removeprefix("\ufeff")


def lines_of(blocks: Iterable[str]) -> Iterator[str]:
    """With their endings, whichever system's those are."""
    held = ""
    for block in blocks:
        lines = io.StringIO(held + block, newline="").readlines()
        held = lines.pop() if lines and not block.endswith("\n") else ""
        yield from lines
        if len(held) > MAX_ROW_CHARACTERS:
            raise UnreadableError(f"a line is over the limit of {MAX_ROW_CHARACTERS:,} characters")
    if held:
        yield held


def _decoded(stream: io.BufferedIOBase, encoding: str | None) -> Iterator[str]:
    block = stream.read1(BLOCK_BYTES)
    # Plain ASCII says nothing of the encoding, and a file's first accent may come a million rows in.
    while block and not encoding and block.isascii() and b"\0" not in block:
        yield block.decode()
        block = stream.read1(BLOCK_BYTES)
    if not block:
        return
    if not encoding and (len(block) == BLOCK_BYTES or not _has_telling_line(block)):
        block += stream.read1(BLOCK_BYTES)  # so as not to judge by half a character
    decoder = codecs.getincrementaldecoder(encoding or _encoding_of(block))("vaxlabel.mark")
    while block:
        yield decoder.decode(block)
        block = stream.read1(BLOCK_BYTES)
    yield decoder.decode(b"", final=True)


def _has_telling_line(block: bytes) -> bool:
    return block.endswith((b"\n", b"\n\0")) or not block.rpartition(b"\n")[0].isascii()


def _encoding_of(block: bytes) -> str:
    """chardet sees only the line that says most, since one damaged row would make it rule out UTF-8."""
    sample = block if b"\0" in block[:4] else max(io.BytesIO(block), key=_high_bytes)
    found = chardet.detect(
        sample, include_encodings=_ENCODINGS, no_match_encoding="cp932", compat_names=False
    )
    return found["encoding"] or "utf-8"


def _high_bytes(line: bytes) -> int:
    return len(line.translate(None, _ASCII))
