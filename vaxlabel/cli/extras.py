"""Says which extra to install, where a command would otherwise end in an ImportError."""

from importlib.util import find_spec


def require_train_extra() -> None:
    from vaxlabel_shared.errors import VaxlabelError

    if not all(map(find_spec, ("gensim", "pandas", "pyarrow", "scipy", "sklearn"))):
        raise VaxlabelError("this command needs the `train` extra: pip install '.[train]' in the checkout")
