// Folders in which it is less than plain which files are the model, and whether they are all of it.
#include "folder.hpp"

namespace loadproof::properties {
namespace {

RC_GTEST_PROP(Folders, AreDoubtedJustWhereALayerThatTheirConfigCountsHasNoTensor, ()) {
    const std::uint64_t layers = between(3, 6);
    const std::uint64_t lost = one_in(2) ? between(0, layers - 1) : UINT64_MAX;
    nlohmann::json config{
        {any_text({"num_hidden_layers", "n_layer", "n_layers", "num_layers", "num_unique_layers"}), layers}};
    if (one_in(4)) config = {{"hybrid_override_pattern", std::string(layers, 'M')}};
    if (one_in(4)) config = {{"layers_block_type", Names(layers, "mamba")}};
    Names tensors = layers_in("model.layers", 0, layers, lost);
    bool is_whole = lost == UINT64_MAX;
    switch (between(0, 8)) {
        case 0:
            config[any_text({"share_layers", "shared_layers", "tie_layers", "layer_sharing"})] = true;
            is_whole = true;
            break;
        case 1:
            config["num_block_repeats"] = 1;
            is_whole = true;
            break;
        case 2:
            for (std::uint64_t layer = 0; layer < layers; ++layer) {
                const bool has_no_mlp = one_in(2);
                config["block_configs"][layer] = {{"attention", {{"no_op", true}}}, {"ffn", {{"no_op", has_no_mlp}}}};
                is_whole = is_whole || (layer == lost && has_no_mlp);
            }
            break;
        case 3:
            tensors = layers_in("model.layers", 1, layers + 1);
            is_whole = (config["num_nextn_predict_layers"] = between(0, 1)) == 0;
            break;
        case 4:
            tensors = layers_in("encoder.layers", 0, layers);
            config[any_text({"decoder_layers", "num_decoder_layers"})] = layers;
            std::ranges::copy(layers_in("decoder.layers", 0, layers, lost), std::back_inserter(tensors));
            break;
        case 5:
            tensors = layers_in("vision_tower.layers", 0, layers, lost);
            is_whole = one_in(2);
            if (!is_whole) config[any_text({"vision_config", "audio_config"})] = nlohmann::json::object();
            break;
        case 6:
            tensors = layers_in("first.layers", 0, 2);
            is_whole = one_in(2);
            std::ranges::copy(layers_in("second.layers", 0, layers - (is_whole ? 2 : 3)), std::back_inserter(tensors));
            break;
        default: break;
    }
    Folder folder;
    folder.add_text("config.json", config.dump());
    folder.add("model.safetensors", tensors);
    HOLDS(folder.warns("layers_missing") != is_whole);

    Folder head;
    head.add_text("config.json", R"({"num_hidden_layers": 2})");
    const bool is_named_as_a_model = one_in(2);
    head.add(is_named_as_a_model ? "model.safetensors" : "extra.safetensors", {"lm_head.weight"});
    HOLDS(head.warns("layers_missing") != is_named_as_a_model);
}

RC_GTEST_PROP(Folders, CountTheModelOnceAndLoseNothingOfACopy, ()) {
    Folder folder;
    const std::string own = any_text({"model.safetensors", "model-00001-of-00001.safetensors"});
    const std::uint64_t size = folder.add(own, {"a", "b"});
    const EstimateRequest by_sizes{.depth = Depth::sizes_only};
    const std::string other = any_text({"copy.safetensors", "zcopy.safetensors"});
    switch (between(0, 4)) {
        case 0:
            folder.add(other, one_in(2) ? Names{"a", "b"} : Names{"b"});
            HOLDS(folder.answer() == std::to_string(size));
            break;
        case 1:
            folder.add(other, {"b", "c"});
            HOLDS(folder.answer() == "ambiguous");
            break;
        case 2: {
            const std::uint64_t sum = size + folder.add(other, {"a"}, 65);
            HOLDS(folder.answer() == std::to_string(sum) && folder.answer(by_sizes) == folder.answer());
            break;
        }
        case 3:
            folder.add("model (1).safetensors", {"a", "b"});
            HOLDS(folder.answer(by_sizes) == std::to_string(size) && folder.answer() == std::to_string(size));
            break;
        default:
            folder.add("consolidated.safetensors", {"other.a", "other.b"}, 9999);
            HOLDS(folder.answer() == std::to_string(size) && !folder.warns("other_weights_preferred"));
            folder.add_text("params.json", "{}");
            HOLDS(folder.warns("other_weights_preferred"));
    }

    Folder pair;
    const auto [first, second, are_parts] =
        any_of<std::tuple<std::string, std::string, bool>>({{"m-00001-of-00002", "m-00002-of-00002", true},
                                                            {"rank_0", "rank_1", true},
                                                            {"a.TP1", "b-mp8", true},
                                                            {"m.fp16", "m.fp8", true},
                                                            {"rank0", "stp1", false},
                                                            {"a", "b", false}});
    const std::uint64_t sum = pair.add(first + ".safetensors", {"a"}) + pair.add(second + ".safetensors", {"a"});
    HOLDS(pair.answer() == (are_parts ? std::to_string(sum) : "ambiguous"));
    if (are_parts) HOLDS(pair.warns("repeated_tensors") == first.contains("-of-"));
}

RC_GTEST_PROP(Folders, AreRefusedWhileTheModelMayBeAnotherFile, ()) {
    Folder folder;
    const std::string stem = any_text({"small", "adapter_model"});
    const std::uint64_t size = folder.add(stem + ".safetensors", {"a"}, 9999);
    const auto [name, refusal] = any_of<std::pair<std::string, std::string>>({
        {"big" + any_text({".bin", ".PT", ".onnx.data", ".h5", ".npz", ".SAFETENSORS", ".gguf.part1", ".gguf-split-a",
                           ".gguf"}),
         "ambiguous"},
        {stem + ".bin", stem == "small" ? "ambiguous" : ""},
        {any_text({"optimizer.pt", "._big.bin", "big.txt", "big.gguf.parts", "notes.txt.part", "big.bin.index.json"}),
         ""},
        {any_text({"big.safetensors", "big.bin"}) + any_text({".part", ".CRDOWNLOAD", ".aria2"}),
         "unfinished_download"},
        {"Unconfirmed 1.crdownload", "unfinished_download"},
        {".cache/huggingface/download/" + std::string(64, 'a') + ".incomplete", "unfinished_download"},
        {".cache/huggingface/download/a." + std::string(40, 'a') + ".incomplete", ""},
    });
    const bool is_larger = !one_in(4);
    folder.add_other(name, size + (size / 1024) + (is_larger ? 1 : 0));
    const bool is_refused = !refusal.empty() && (is_larger || refusal != "ambiguous");
    HOLDS(folder.answer() == (is_refused ? refusal : std::to_string(size)));
}

RC_GTEST_PROP(Folders, AreAnAdapterAloneUntilTheirBaseIsThere, ()) {
    Folder folder;
    const std::string tensor = any_text({"base_model.a.weight", "a.alpha", "a.lora_A.weight", "a.hada_w1", "a.diff",
                                         "a.weight", "base_model.a.base_layer.weight"});
    const std::string stem = any_text({"adapter_model", "style"});
    const bool has_a_config = one_in(2);
    folder.add(stem + ".safetensors", {tensor});
    if (has_a_config) folder.add_text("adapter_config.json", R"({"base_model_name_or_path": "its/base"})");
    if (one_in(2)) folder.add("new.safetensors", {"embed_tokens.weight"}, 8);
    const bool is_an_adapter = stem == "adapter_model" || (tensor != "a.weight" && !tensor.contains("base_layer"));
    HOLDS(folder.warns("adapter_alone") == is_an_adapter);
    if (is_an_adapter) HOLDS(folder.estimate().value().warnings.back().message.contains("its/base") == has_a_config);
    folder.add("base/model.safetensors", {"layers.0.weight"});
    HOLDS(!folder.warns("adapter_alone", {.companions = {{.folder = "base"}}}));
    folder.add("model.safetensors", {"layers.0.weight"});
    HOLDS(!folder.warns("adapter_alone", {.depth = any_of({Depth::headers, Depth::sizes_only})}));
}

RC_GTEST_PROP(Folders, AreDoubtedWhereALoaderWouldWidenTheirWeights, ()) {
    const auto [type, width] =
        any_of<std::pair<std::string, int>>({{"F8_E4M3", 1}, {"BF16", 2}, {"F16", 2}, {"I16", 99}});
    const auto [dtype, wanted] =
        any_of<std::pair<std::string, int>>({{"bfloat16", 2}, {"torch.float32", 4}, {"float64", 8}, {"auto", 0}});
    const std::string second = any_text({"b", "b", "a.weight_scale", "a.scale_weight", "a.qscale"});
    nlohmann::json config{{any_text({"dtype", "torch_dtype"}), dtype}};
    bool is_widened = width < wanted && second == "b";
    if (one_in(3)) {
        const bool is_on = one_in(2);
        const bool dequantises = one_in(2);
        config["quantization_config"][dequantises ? "dequantize" : "run_compressed"] = is_on;
        is_widened = is_on == dequantises;
    }
    Folder folder;
    folder.add_text("config.json", config.dump());
    folder.add("model.safetensors", {"a.weight", second}, 64, type);
    HOLDS(folder.warns("widened_at_load") == is_widened);
}

RC_GTEST_PROP(Folders, OfModulesCountEveryRouteAndMissNone, ()) {
    Folder folder;
    std::uint64_t sum = 0;
    const bool has_a_main_module = one_in(2);
    nlohmann::json modules{{{"path", "router"}, {"type", any_text({"a.Router", "a.Asym"})}},
                           {{"path", "pool"}, {"type", "a.Pooling"}}};
    if (has_a_main_module) modules.push_back({{"path", ""}, {"type", "a.Transformer"}});
    if (has_a_main_module) sum += folder.add("model.safetensors", {"a"});
    folder.add_text("modules.json", modules.dump());
    sum += folder.add("router/query/model.safetensors", {"b"});
    HOLDS(folder.answer() == "missing_file");
    folder.add_text(any_text({"router/router_config.json", "router/config.json"}),
                    R"({"types": {"query": "a.Novel", "document": "a.Dense"}})");
    HOLDS(!folder.estimate());
    sum += folder.add("router/document/model.safetensors", {"c"});
    HOLDS(folder.answer() == std::to_string(sum));
}

RC_GTEST_PROP(Folders, CountParametersUnlessTheyMayBePacked, ()) {
    Folder folder;
    const std::uint64_t elements = between(1, 99);
    const std::string type = any_text({"BF16", "F16", "F8_E4M3", "BOOL", "U8", "I8", "I16"});
    folder.add("model.safetensors",
               {"a.weight", "b.weight", any_text({"a.weight_scale", "a.weight_scale_inv", "a.input_scale"})}, elements,
               type);
    const std::optional<std::uint64_t> parameters = folder.estimate().value().breakdown->all.parameters;
    HOLDS(has_word("U8 I8 I16", type) ? !parameters : parameters == 2 * elements);
}

}  // namespace
}  // namespace loadproof::properties
