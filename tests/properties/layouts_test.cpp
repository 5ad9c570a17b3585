// Models that lie in a cache, in components or behind links, and files that say which weights are meant.
#include <fmt/ranges.h>

#include "checkpoint/model_location.hpp"
#include "folder.hpp"
#include "render/write_image.hpp"
#include "subjects/scratch_folder.hpp"

namespace loadproof::properties {
namespace {

RC_GTEST_PROP(Layouts, OfAHubCacheAreTheSnapshotThatMainNames, ()) {
    Folder cache;
    const std::uint64_t first = cache.add("snapshots/a/model.safetensors", {"a"});
    cache.add_text("snapshots/.DS_Store", "");
    HOLDS(cache.answer() == std::to_string(first));
    const std::uint64_t second = cache.add("snapshots/b/model.safetensors", {"a", "b"});
    HOLDS(cache.answer() == "ambiguous");
    const std::string ref = any_text({"a", "b", "c"});
    cache.add_text("refs/main", ref + any_text({"", "\n"}));
    HOLDS(cache.answer() == (ref == "c" ? "missing_file" : std::to_string(ref == "a" ? first : second)));
    const std::uint64_t own = cache.add("own.safetensors", {"a", "b", "c"}, 999);
    HOLDS(cache.answer() == std::to_string(own));
}

RC_GTEST_PROP(Layouts, FollowAConfigThatNamesItsWeights, ()) {
    Folder folder;
    const std::uint64_t size = folder.add("sub/w.safetensors", {"a"});
    const Json index{{"weight_map", {{"a", "sub/w.safetensors"}}}};
    folder.add_text("sub/w.safetensors.index.json", index.dump());
    folder.add_text("empty.json", "{}");
    folder.add_text("w.bin", "");
    const auto [named, answer] =
        any_of<std::pair<std::string, std::string>>({{"sub/w.safetensors", std::to_string(size)},
                                                     {"sub/w.safetensors.index.json", std::to_string(size)},
                                                     {"empty.json", "malformed_index"},
                                                     {"w.bin", "unsupported"},
                                                     {"gone.safetensors", "missing_file"},
                                                     {"../w.safetensors", "unsafe_path"}});
    folder.add_text("config.json", Json{{"transformers_weights", named}}.dump());
    HOLDS(folder.answer() == answer);
}

RC_GTEST_PROP(Layouts, TakeOnlyAFileThatCanBeAModel, ()) {
    Folder folder;
    const std::uint64_t plain = folder.add("model.safetensors", {"a"});
    const std::uint64_t half = folder.add("model.fp16.safetensors", {"a", "b"});
    const auto [file, answer] = any_of<std::pair<std::string, std::string>>({{"m.bin", "unsupported"},
                                                                             {"m.txt", "unsupported"},
                                                                             {"m.json", "no_weights"},
                                                                             {"m.gguf.part1of2", "truncated"}});
    folder.add_text(file, "{}");
    HOLDS(folder.answer({.file = file}) == answer);
    HOLDS(folder.answer({.file = "model.fp16.safetensors", .variant = "fp16"}) == std::to_string(half));
    HOLDS(folder.answer({.file = "model.safetensors", .variant = "fp16"}) == "ambiguous");
    HOLDS(folder.answer({.variant = "fp8"}) == "no_weights" &&
          folder.answer({.variant = "default"}) == std::to_string(plain));
    HOLDS(folder.answer({.file = "model.safetensors", .companions = {{.file = "model.safetensors"}}}) == "ambiguous");
    HOLDS(folder.warns("flag_unused", {.file = "model.safetensors", .bank_format = BankFormat::bf16}));
}

RC_GTEST_PROP(Layouts, OfAPipelineAreEachComponentWithWeights, ()) {
    Folder folder;
    const std::uint64_t layers = between(2, 3);
    std::uint64_t sum = folder.add("unet/model.safetensors", layers_in("blocks", 0, 2));
    folder.add_text("unet/config.json", Json{{"num_layers", layers}}.dump());
    if (one_in(2)) sum += folder.add("tokenizer/model.safetensors", {"a"});
    const std::string more = any_text({"_meta", "", ".git", "a/b", "vae"});
    Json index{{"unet", {"diffusers", "UNet"}}, {"tokenizer", {"transformers", "AudioTokenizer"}}};
    index[more] = {"diffusers", "Model"};
    folder.add_text("model_index.json", index.dump());
    HOLDS(folder.answer() ==
          (more == "_meta" ? std::to_string(sum) : (more == "vae" ? "missing_file" : "unsafe_path")));
    if (more != "_meta") return;
    HOLDS(folder.warns("layers_missing") == (layers == 3) && folder.answer({.variant = "fp16"}) == "no_weights");
    HOLDS(folder.answer({.file = "model_index.json"}) == std::to_string(sum));
}

RC_GTEST_PROP(Layouts, LeadFromALinkToTheWholeModelBehindIt, ()) {
    Folder folder;
    const bool is_whole = !one_in(4);
    const std::string first = any_text({"m-00001-of-00002.safetensors", "sub/first.safetensors"});
    const std::string second = first.starts_with("sub") ? "sub/second.safetensors" : "m-00002-of-00002.safetensors";
    std::uint64_t sum = folder.add("store/" + first, {"a"});
    if (is_whole) sum += folder.add("store/" + second, {"b"});
    if (first.starts_with("sub"))
        folder.add_text("store/model.safetensors.index.json",
                        Json{{"weight_map", {{"a", first}, {"b", second}}}}.dump());
    folder.add_link("mine/link.safetensors", "store/" + first);
    const bool has_neighbours = one_in(3);
    if (has_neighbours) folder.add("mine/other.safetensors", {"c"});
    const std::uint64_t alone = folder.add("lone/model.safetensors", {"d"});
    folder.add_link("mine/to/lone.safetensors", "lone/model.safetensors");
    const subjects::ScratchFolder scratch;
    cases::write_image(folder.image(), scratch.path());

    const auto answer_for = [&](const std::string& path) -> std::string {
        const Result<Location> place = locate_model(scratch.path() / folder.image().folder / path);
        const Result<Estimate> found =
            place ? estimate_model(*place->source, {.file = place->file}) : Refused(place.error());
        return found ? std::to_string(found->weight_bytes->count()) : std::string(name_of(found.error().code));
    };
    const std::string due = is_whole ? std::to_string(sum) : "missing_file";
    HOLDS(answer_for("mine/link.safetensors") == due && answer_for("store/" + first) == due);
    HOLDS(answer_for("mine") == (has_neighbours ? "ambiguous" : due));
    HOLDS(answer_for(any_text({"mine/to", "mine/to/lone.safetensors"})) == std::to_string(alone));
    HOLDS(answer_for(any_text({"gone", "lone/model.safetensors/more"})) == "missing_file");
}

RC_GTEST_PROP(Layouts, AreDoubtedWhereOnlyAnotherEngineLoadsThem, ()) {
    const auto [more, is_anothers] =
        any_of<std::pair<const char*, bool>>({{R"({"quantization": {"bits": 4, "group_size": 64}})", true},
                                              {R"({"quantization": {"bits": 4}})", false},
                                              {R"({"quantization": {"group_size": 64}})", false},
                                              {R"({"quantization_config": {"quant_method": "exl3"}})", true},
                                              {"{}", false}});
    Json config = Json::parse(more);
    config.update({{"model_type", "llama"}, {"num_hidden_layers", 1}, {"hidden_size", 64}, {"num_attention_heads", 1}});
    const bool has_a_trellis = one_in(4);
    Folder folder;
    folder.add_text("config.json", config.dump());
    folder.add("model.safetensors", {has_a_trellis ? "layers.0.a.trellis" : "layers.0.a.weight", "layers.0.b.weight"});
    HOLDS(folder.warns("cache_of_another_engine", {.cache = CacheSettings{.context = 256}}) ==
          (is_anothers || has_a_trellis));
    HOLDS(!folder.warns("cache_of_another_engine"));
}

RC_GTEST_PROP(Layouts, LetADraftHaveOnlyTheLayersPastTheModels, ()) {
    Folder folder;
    folder.add("model.safetensors", {"a"});
    const std::uint64_t first = between(2, 4);
    folder.add("draft/model.safetensors", layers_in("model.layers", first, first + 1));
    folder.add_text("draft/config.json", R"({"num_hidden_layers": 3})");
    HOLDS(folder.warns("layers_missing", {.companions = {{.folder = "draft"}}}) == (first < 3));
    folder.add_text("config.json", any_text({"{", "\xFF\xFE{", "\xFE\xFF{"}));
    HOLDS(folder.warns("config_unread"));
}

RC_GTEST_PROP(Layouts, RefuseAHeaderWithAFieldOutOfShape, ()) {
    const std::string dtype = R"("dtype":"U8")";
    const std::string shape = R"("shape":[4])";
    const std::string offsets = R"("data_offsets":[0,4])";
    const std::string wrong =
        any_text({"", R"("dtype":1)", R"("shape":4)", R"("shape":[-4])", R"("shape":[5])", R"("data_offsets":[4])",
                  R"("data_offsets":[0,4,4])", R"("data_offsets":[4,0])", R"("data_offsets":{})"});
    Names fields{dtype, shape, offsets};
    for (std::string& field : fields) {
        if (field.substr(0, 4) == wrong.substr(0, 4)) field = wrong;
    }
    const bool repeats_one = wrong.empty() && one_in(2);
    if (repeats_one) fields.push_back(any_in(fields));
    const std::string text = fmt::format(R"({{"a":{{{}}}}})", fmt::join(fields, any_text({",", ", "})));
    const auto length = std::bit_cast<std::array<char, 8>>(std::uint64_t{text.size()});
    Folder folder;
    folder.add_other("model.safetensors", 12 + text.size(), std::string(length.data(), length.size()) + text);
    HOLDS(folder.estimate().has_value() == (wrong.empty() && !repeats_one));
}

RC_GTEST_PROP(Layouts, RefuseATableThatSaysAThingTwiceOrNotAtAll, ()) {
    const std::string more = any_text({"", "", R"("hidden": 32,)"});
    const std::string layer = any_text({R"("up": "F16", "down": "F16")", R"("up": "F16")", R"("down": "F16")",
                                        R"("up": "F16", "up": "F16", "down": "F16")"});
    Folder folder;
    folder.add_text(
        "t.json",
        fmt::format(
            R"({{{} "layer_table": 1, "hidden": 32, "intermediate": 32, "experts": 2, "layer_count": 1, "layers": [{{{}}}]}})",
            more, layer));
    EstimateRequest request{.file = "t.json", .is_table = true};
    HOLDS(folder.estimate(request).has_value() == (more.empty() && layer == R"("up": "F16", "down": "F16")"));
    const std::uint64_t change = between(0, 3);
    if (change == 0) request.variant = "fp16";
    if (change == 1) request.bank_format = BankFormat::bf16;
    if (change == 2) request.companions = {{.file = "t.json"}};
    if (change == 3) request.file.clear();
    HOLDS(!folder.estimate(request));
}

}  // namespace
}  // namespace loadproof::properties
