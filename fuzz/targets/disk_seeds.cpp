// As in sketch_seeds.cpp, each row is one sketch. These need a real path, or more text than a sketch holds.
#include <algorithm>

#include "fuzz/targets/sketch.hpp"

namespace loadproof::fuzz {

std::vector<std::string> disk_seeds() {
    const std::string index = "@ model.safetensors.index.json|";
    const std::string indexed = "@ a/b/m.safetensors|t t I8 1|? file a/b/m.safetensors|";
    const std::string fp4 =
        R"(@ config.json|{"num_experts": 2, "hidden_size": 32, "intermediate_size": 32, "expert_dtype": "fp4"}|@ m.safetensors|)"
        "* 2 t layers.0.experts.#.w2 U8 32 16|* 2 t layers.0.experts.#.w2.scale U8 32 1|* 2 t "
        "layers.0.experts.#.w3.scale U8 32 1|";
    const std::string table =
        R"(? table t.json|@ t.json|{"layer_table": 1, "hidden": 1, "intermediate": 1, "experts": 1, )";
    // clang-format off
    std::vector<std::string> seeds{
        indexed + index + R"({"weight_map": {"t": "a/b/m.safetensors"}})",
        indexed + index + R"({"weight_map": {"t": "other.safetensors"}})",
        indexed + index + "{", indexed + "@ model.safetensors.index.json/a",
        "@ m.gguf|? file absent.gguf", "@ m.gguf|? file m.gguf/a", "@ m.gguf|? file " + std::string(300, 'n'),
        "@ m.gguf|@ d/m.gguf|t a I8 1|? with_folder d", "@ snapshots/a",
        "@ snapshots/a/m.gguf|@ snapshots/a/d/m.gguf|@ other/m.gguf|? with snapshots/a/d/m.gguf|? with other/m.gguf",
        "@ m.gguf|* 2000 @ #.txt|@ z/a.gguf", "@ m.gguf|* 1998 @ #.txt|@ z/a.gguf",
        "@ a.safetensors|* 10000 t t# I8 1|@ b.safetensors|t b I8 1|" + index + R"({"weight_map": {|* 10000 "t#": "a.safetensors",|"b": "b.safetensors"}})",
        index + R"({"weight_map": {"é": "a",|* 9000 "t#": "a",|"b": "a"}})",
        index + R"({"weight_map": {"a": "a"},|* 9000 "key#": 1,|"b": 1})",
        index + R"({"weight_map": {|* 99999 "#": "#",|"b": "b"}})",
        index + "{|z 2000000", "@ m.gguf|* 30 @ #.gguf",
        fp4 + "t layers.0.experts.0.w3 U8 32 16|t layers.0.experts.1.w3 F4 32 16",
        fp4 + "t layers.0.experts.0.w3 F4 32 32|t layers.0.experts.1.w3 U8 32 32",
        index + R"({"a": "\"[",|"b":|* 600000 [)",
        index + R"({"a": [|* 400000 1,|* 100 [)",
        table + R"("layer_count": 16384, "layers": [|* 16383 {"up": 0, "down": 0},|{"up": 0, "down": 0}]})",
        table + R"("layer_count": 16385, "layers": [|* 16384 {"up": 0, "down": 0},|{"up": 0, "down": 0}]})",
        R"(@ config.json|{"num_experts": 1, "hidden_size": 1, "intermediate_size": 1}|@ m.safetensors|* 64 t layers.0.experts.0.w3.x# I8 1)",
        R"(@ config.json|{"num_experts": 1, "hidden_size": 1, "intermediate_size": 1}|@ m.safetensors|* 65 t layers.0.experts.0.w3.x# I8 1)",
        R"(@ config.json|{"num_experts": 70, "hidden_size": 1, "intermediate_size": 1}|@ m.safetensors|* 70 t layers.0.experts.#.w3 F16 1 1|* 70 t layers.0.experts.#.w2 F16 1 1)",
    };
    // clang-format on
    for (const char* others : {"63", "64"}) {
        seeds.push_back(
            R"(@ m.safetensors|t layers.0.experts.w3 F8_E4M3 1 1 1|t layers.0.experts.w3.scale F32 1 1 1|)"
            R"(t layers.0.experts.w2 F8_E4M3 1 1 1|t layers.0.experts.w2.scale F32 1 1 1|@ config.json|)"
            R"({"num_experts": 1, "hidden_size": 1, "intermediate_size": 1, "quantization_config": {"config_groups": {|* )" +
            std::string(others) +
            R"( "g#": {"weights": {"block_structure": [128, 128]}},|"g": {"weights": {"block_structure": [128, 128]}}}}})");
    }
    for (std::string& seed : seeds) std::ranges::replace(seed, '|', '\n');
    return seeds;
}

}  // namespace loadproof::fuzz
