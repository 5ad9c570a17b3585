"""hf-mem. It reads only the Hub and has no setting for another endpoint, so its transport is pointed at ours."""

from functools import partial
from pathlib import Path
from typing import Any

import hf_mem
import httpx2
from claims import FALLBACK, LOCAL_ONLY
from loopback_hub import LoopbackHub
from serve import Message, serve

hub = LoopbackHub()


class ToLoopback(httpx2.AsyncHTTPTransport):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(verify=False)  # There is no TLS here, and loading the certificates is slow.

    async def handle_async_request(self, request: Any) -> Any:
        request.url = request.url.copy_with(scheme="http", host="127.0.0.1", port=hub.server_port)
        return await super().handle_async_request(request)


plain_client = httpx2.AsyncClient


def answer(request: Message) -> Message:
    path = Path(request["path"])
    hub.folder, gguf_file = (path.parent, path.name) if request["format"] == "gguf" else (path, None)
    httpx2.AsyncClient = partial(plain_client, transport=ToLoopback(), trust_env=False)
    return {"bytes": hf_mem.run("owner/model", hf_token="unused", gguf_file=gguf_file).memory}


# It lists the dtypes and ggml types that it knows, and refuses the others.
unknown_types = ["dtype_BOOL", "dtype_C64", "dtype_F4", "dtype_F6_*", "dtype_*FNUZ", "ggml_Q2_0", "ggml_Q1_0"]
hello = {"name": "hf-mem", "version": hf_mem.__version__, "without": [*FALLBACK, *LOCAL_ONLY, *unknown_types]}
serve({**hello, "formats": ["safetensors", "gguf"], "quantities": ["tensor_bytes"]}, answer)
