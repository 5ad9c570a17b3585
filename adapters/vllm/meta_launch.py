"""What vLLM itself makes of a launch: each stage's weights, and the paged cache."""

import contextlib
import gc
import importlib
import os
import pickle
import sys
import traceback
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import torch
from stand_ins import OnMeta, become_rank, giving, prepare_vllm
from vllm.config import set_current_vllm_config
from vllm.engine.arg_utils import EngineArgs
from vllm.model_executor.model_loader.utils import initialize_model, process_weights_after_loading
from vllm.platforms import current_platform
from vllm.usage.usage_lib import UsageContext
from vllm.utils.argparse_utils import FlexibleArgumentParser
from vllm.utils.torch_utils import set_default_torch_dtype
from vllm.v1.attention.backend import AttentionCGSupport
from vllm.v1.attention.backends.utils import get_per_layer_parameters, infer_global_hyperparameters
from vllm.v1.engine.core import EngineCore
from vllm.v1.worker.gpu.attn_utils import get_kv_cache_spec
from vllm.v1.worker.worker_base import WorkerBase

Json = dict[str, Any]
prepare_vllm()
PARSER = EngineArgs.add_cli_args(FlexibleArgumentParser())
IMPORTED: dict[str, None] = {}


class Rejected(Exception):
    pass


def in_a_fork(work: Callable[[], Any]) -> Any:
    """vLLM keeps a launch in globals, and importing it again would take a minute."""
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            result = work()
        except BaseException as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            where = f"{place.filename.rpartition('site-packages/')[2]}:{place.lineno}"
            result = error if isinstance(error, Rejected) else Rejected(f"{type(error).__name__} at {where}: {error}")
        with os.fdopen(writing, "wb") as pipe:
            pickle.dump((result, [*sys.modules, *IMPORTED]), pipe)
        os._exit(0)
    os.close(writing)
    with os.fdopen(reading, "rb") as pipe:
        result, modules = pickle.load(pipe)
    os.waitpid(child, 0)
    IMPORTED.update(dict.fromkeys(modules))
    if isinstance(result, Rejected):
        raise result
    return result


def import_what_the_forks_did() -> None:
    """So that the next fork does not have to."""
    for name in IMPORTED:
        if name not in sys.modules:
            with contextlib.suppress(Exception):
                importlib.import_module(name)
    IMPORTED.clear()
    gc.freeze()


def config_for(model: str, flags: list[str]) -> Any:
    words = ["--model", model, "--skip-tokenizer-init", "--distributed-executor-backend", "mp", *flags]
    return EngineArgs.from_cli_args(PARSER.parse_args(words)).create_engine_config(UsageContext.OPENAI_API_SERVER)


def meta_storages() -> dict[int, int]:
    """Not the parameters: kernels keep weights in other places too."""
    tensors = [each for each in gc.get_objects() if issubclass(type(each), torch.Tensor) and each.is_meta]

    # A library that is imported while the model is built would have made its own constants on the host.
    libraries = [module for name, module in list(sys.modules.items()) if name.startswith("flashinfer")]
    constants = {id(value) for module in libraries for value in vars(module).values()}
    return {
        each.untyped_storage()._cdata: each.untyped_storage().nbytes() for each in tensors if id(each) not in constants
    }


def storages_in(module: Any) -> dict[int, str]:
    named = [*module.named_parameters(), *module.named_buffers()]
    return {tensor.untyped_storage()._cdata: name for name, tensor in named}


def flashinfer_parameters_of(config: Any) -> Json:
    """By layer. On 10.x TensorRT's kernels do all of FlashInfer's work, and take any mix of layers."""
    layers = config.compilation_config.static_forward_context
    kinds = {name: type(getattr(layer, "impl", None)) for name, layer in layers.items()}
    return {
        name: get_per_layer_parameters(config, [name], kind)[name]
        for name, kind in kinds.items()
        if kind.__name__ == "FlashInferImpl" and not current_platform.is_device_capability_family(100)
    }


def check_as_a_worker(config: Any, cache: Any, windows: Json) -> None:
    """What initialize_kv_cache and the first step ask of a cache. The rest of those needs a device."""
    config.compilation_config.resolve_cudagraph_mode_and_sizes(
        AttentionCGSupport.UNIFORM_SINGLE_TOKEN_DECODE,
        None,
        use_v2_model_runner=True,
        kv_cache_config=cache,
        max_num_reqs=config.scheduler_config.max_num_seqs,
    )
    for group in cache.kv_cache_groups:
        together = {name: windows[name] for name in group.layer_names if name in windows}
        has_one_builder = not hasattr(group.kv_cache_spec, "kv_cache_specs")
        if together and has_one_builder and not infer_global_hyperparameters(together).has_same_window_lefts:
            raise Rejected("FlashInfer: the window is not the same for all layers of a group")


def build_stage(config: Any, stage: int) -> Json:
    with set_current_vllm_config(config), OnMeta():
        become_rank(config, stage * config.parallel_config.tensor_parallel_size)
        with set_default_torch_dtype(config.model_config.dtype):
            with torch.device("meta"):
                model = initialize_model(vllm_config=config, model_config=config.model_config)
            process_weights_after_loading(model, config.model_config, torch.device("meta"))
        current_platform.update_block_size_for_backend(config)
        specs = get_kv_cache_spec(config)
        windows = flashinfer_parameters_of(config)
        layouts = WorkerBase.get_supported_kv_cache_layouts(SimpleNamespace(vllm_config=config))
    gc.collect()
    storages, names = meta_storages(), storages_in(model)

    # A tower that is not used is left on the meta device by vLLM itself.
    for module in model.modules():
        if type(module).__name__ == "StageMissingLayer":
            storages = {key: size for key, size in storages.items() if key not in storages_in(module.module)}
    parts = [(names.get(key, "unnamed"), size) for key, size in storages.items()]
    return {"parts": parts, "specs": specs, "layouts": layouts, "windows": windows, "cache": vars(config.cache_config)}


def rule_on(config: Any, budget: int) -> Json:
    stages = [
        in_a_fork(partial(build_stage, config, stage)) for stage in range(config.parallel_config.pipeline_parallel_size)
    ]
    vars(config.cache_config).update(stages[0]["cache"])
    ruling: Json = {"stage_weight_bytes": [sum(size for _, size in stage["parts"]) for stage in stages]}
    ruling["parts"] = [stage["parts"] for stage in stages]

    given: list[Any] = []
    executor = SimpleNamespace(
        get_kv_cache_specs=giving([stage["specs"] for stage in stages]),
        get_supported_kv_cache_layouts=giving([stage["layouts"] for stage in stages]),
        determine_available_memory=giving([budget] * len(stages)),
        initialize_from_config=given.extend,
        set_kv_cache_layout=giving(None),
        compile_or_warm_up_model=giving(None),
    )
    try:
        with set_current_vllm_config(config):
            EngineCore._initialize_kv_caches(
                SimpleNamespace(model_executor=executor, collective_rpc=giving(None)), config
            )
            for cache, stage in zip(given, stages, strict=True):
                check_as_a_worker(config, cache, stage["windows"])
    except ValueError as error:
        return ruling | {"starts": False, "why": str(error)}

    def bytes_of_a_request(cache: Any) -> int:
        specs = [group.kv_cache_spec for group in cache.kv_cache_groups]
        blocks = sum(-(-spec.max_memory_usage_bytes(config) // spec.page_size_bytes) for spec in specs)
        return int(
            blocks
            * max(len(group.layer_names) * group.kv_cache_spec.page_size_bytes for group in cache.kv_cache_groups)
        )

    return ruling | {
        "starts": True,
        "max_model_len": config.model_config.max_model_len,
        "block_size": config.cache_config.block_size,
        "num_blocks": config.cache_config.num_gpu_blocks,
        "tokens": config.cache_config.kv_cache_size_tokens,
        "bytes_per_request": [bytes_of_a_request(cache) for cache in given],
    }


def judge(model: str, flags: list[str], budget: int) -> Json:
    """A launch that vLLM rejects before it has weights has only `starts` and `why`."""
    try:
        ruling: Json = in_a_fork(lambda: rule_on(config_for(model, flags), budget))
    except Rejected as rejected:
        ruling = {"starts": False, "why": str(rejected)}
    import_what_the_forks_did()
    return ruling
