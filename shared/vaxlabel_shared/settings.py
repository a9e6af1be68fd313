"""Settings from `VAXLABEL_*` environment variables."""

from pathlib import Path
from typing import Literal

from platformdirs import user_cache_path, user_state_path
from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from vaxlabel_shared.errors import VaxlabelError, describe


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="VAXLABEL_", env_ignore_empty=True)

    redis_url: SecretStr | None = None
    api_token: SecretStr | None = None
    stream_prefix: str = "vaxlabel"
    engine: Literal["auto", "int8", "fp32", "torch"] = "auto"
    cached_posts: int = Field(default=25_000, ge=0)
    cache_dir: Path = Field(default_factory=lambda: user_cache_path("vaxlabel"))
    state_dir: Path = Field(default_factory=lambda: user_state_path("vaxlabel"))


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        raise VaxlabelError(f"a VAXLABEL_* variable is wrong: {describe(error)}") from None
