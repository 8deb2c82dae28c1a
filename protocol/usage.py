"""What a model run consumed."""

from msgspec import Struct

TOKENS_MAX = 10**12
COST_USD_MAX = 10**9


class Usage(Struct, frozen=True, kw_only=True, omit_defaults=True):
    total_tokens: int
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    cost_usd: float | None = None
    model: str | None = None
    usage_format: str | None = None
