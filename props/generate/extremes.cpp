#include "generate/extremes.hpp"

#include <fmt/core.h>

#include "case/model_facts.hpp"
#include "case/whole_model.hpp"
#include "case_file/validity.hpp"

namespace loadproof::cases {
namespace {

using Stretch = std::function<void(Case&)>;

// Where readers end their first read, or their buffers.
constexpr auto buffer_sizes = std::to_array<std::uint64_t>(
    {1024, 4096, 8192, 16'384, 32'768, 65'536, 100'000, 131'072, 262'144, 1'000'000, 1U << 20U});

SafetensorsModel& safetensors_of(Case& example) { return std::get<SafetensorsModel>(example.model); }
GgufModel& gguf_of(Case& example) { return std::get<GgufModel>(example.model); }
Shard& first_shard_of(Case& example) { return safetensors_of(example).shards.front(); }

Geometry& geometry_of(Case& example) {
    return example.gguf() != nullptr ? gguf_of(example).geometry : std::get<TableModel>(example.model).geometry;
}

Case plainest_case(const Recipe& recipe, Format format) {
    const Geometry geometry{.hidden = 32, .intermediate = 32, .experts = 1, .layers = {{"F32", "F32", "F32"}}};
    Case example{
        .model = SafetensorsModel{.shards = {{.path = "a.safetensors", .tensors = {{.name = "a0", .shape = {1}}}}}},
        .request = {.layout = recipe.layout.value_or(Layout::uniform)},
        .serving = recipe.serving};
    if (format == Format::gguf) example.model = GgufModel{.geometry = geometry};
    if (format == Format::table) example.model = TableModel{.geometry = geometry};
    if (format == Format::safetensors && recipe.has_banks) safetensors_of(example).experts.emplace();
    if (recipe.whole < Recipe::Whole::drawn) return example;

    example.decoder = {.blocks = {Block()}, .head_size = 64, .body = Body{.model_type = "llama"}};
    example.request.cache.emplace();
    if (format == Format::gguf && !recipe.has_banks) gguf_of(example).geometry.layers.clear();
    return example;
}

void deal_into_shards(Case& example, std::size_t count, const Tensor& each) {
    std::vector<Shard>& shards = safetensors_of(example).shards;
    shards.assign(count, {.tensors = {each}});
    for (std::size_t i = 0; i < count; ++i) shards[i].tensors.front().name += fmt::format("{}w", i);
    number_shards(shards, {});
}

void add_headers_at_edges(Case& example) {
    // The header starts eight bytes into the file, so either its end or its length can be on the edge.
    constexpr auto shortfalls = std::to_array<std::uint64_t>({8, 7, 1, 0});
    deal_into_shards(example, buffer_sizes.size() * shortfalls.size(), {.name = "t", .shape = {1}});
    auto shard = safetensors_of(example).shards.begin();
    for (const std::uint64_t size : buffer_sizes) {
        for (const std::uint64_t shortfall : shortfalls) {
            shard->header_metadata = true;  // Blanks could be cut off unnoticed.
            (shard++)->header_length = size - shortfall;
        }
    }
}

std::vector<Stretch> stretches_of_a_folder() {
    std::vector<Stretch> stretches;
    for (const std::string& name :
         std::to_array<std::string>({"my models", "model[v2](1)%20#?*=a,b:c@d+e", "модель-模型", "model.safetensors",
                                     ".llama-3.1.gguf", "bob's", std::string(240, 'f')}))
        stretches.emplace_back([name](Case& it) { it.folder = name; });
    return stretches;
}

std::vector<Stretch> stretches_of_safetensors() {
    return {
        [](Case& it) { safetensors_of(it).circumstances.neighbour = Neighbour::pickle_copy; },
        [](Case& it) { safetensors_of(it).circumstances.neighbour = Neighbour::optimizer; },
        [](Case& it) { first_shard_of(it).null_metadata = true; },
        [](Case& it) { first_shard_of(it).tensors = {{.name = "a0", .dtype = "F4", .shape = {2, 3}}}; },
        [](Case& it) { first_shard_of(it).tensors.front().name = "__fused__.metadata"; },
        [](Case& it) {
            first_shard_of(it).path = "gemma-optimized-index-tmp.safetensors";
            safetensors_of(it).index = Index::absent;
        },
        [](Case& it) { first_shard_of(it).path = std::string(230, 'n') + ".safetensors"; },
        [](Case& it) {
            for (int depth = 0; depth < 24; ++depth) first_shard_of(it).path.insert(0, std::string(50, 'd') + '/');
        },
        [](Case& it) { first_shard_of(it).tensors.front().name = std::string(1100, 'n'); },
        [](Case& it) { first_shard_of(it).tensors.front().shape.assign(8, 2); },
        [](Case& it) { first_shard_of(it).tensors.front().shape = {1'200'000, 1'000'000}; },
        [](Case& it) { deal_into_shards(it, 40, {.name = "t", .shape = {500'000, 1'000'000}}); },
        [](Case& it) {
            for (int layer = 0; layer < 1100; ++layer)
                first_shard_of(it).tensors.push_back(
                    {.name = fmt::format("model.layers.{}.weight", layer), .shape = {1}});
        },
        add_headers_at_edges,
        [](Case& it) { deal_into_shards(it, 1200, {.name = "t", .shape = {1}}); },
        [](Case& it) {
            deal_into_shards(it, 1200, {.name = "t", .shape = {1}});
            safetensors_of(it).index = Index::absent;
        },
        [](Case& it) {
            first_shard_of(it).header_metadata = true;
            first_shard_of(it).header_length = 40'000'000;
        },
        [](Case& it) {
            const std::string name = "language_model.model.decoder.feed_forward.proj";
            deal_into_shards(it, 4, {.name = name, .shape = {1}, .copies = 100'000});
        },
        [](Case& it) { safetensors_of(it).experts = {.hidden = 128, .intermediate = 128, .layers = 300}; },
        [](Case& it) { safetensors_of(it).experts = {.hidden = 128, .intermediate = 128, .experts = 2100}; },
    };
}

std::vector<Stretch> stretches_of_a_geometry() {
    return {
        [](Case& it) { geometry_of(it).layers.resize(500, Layer{"F32", "F32", "F32"}); },
        [](Case& it) { geometry_of(it).experts = 4096; },
        [](Case& it) { geometry_of(it).hidden = 131'072; },
        [](Case& it) { geometry_of(it).intermediate = 262'144; },
    };
}

std::vector<Stretch> stretches_of_a_gguf_file() {
    std::vector<Stretch> stretches{
        [](Case& it) { gguf_of(it).has_suffix = false; },
        [](Case& it) { gguf_of(it).stem = "My Model-3.1-8B [v2].Q4_K_M"; },
        [](Case& it) {
            gguf_of(it).stem = "My Model-3.1-8x22B [v2]+step-000010.Q4_K_M";
            gguf_of(it).parts = 2;
        },
        [](Case& it) {
            gguf_of(it).linked = true;
            gguf_of(it).parts = 2;
        },
        [](Case& it) {
            gguf_of(it).aligns_only_first = true;
            gguf_of(it).alignment = 4096;
            gguf_of(it).parts = 2;
        },
        [](Case& it) { gguf_of(it).was_merged = true; },
        [](Case& it) { gguf_of(it).byte_tokens = true; },
        [](Case& it) { gguf_of(it).lookalike_keys = true; },
        [](Case& it) { gguf_of(it).alignment = 65'536; },
        [](Case& it) { gguf_of(it).extra_keys = 5000; },
        [](Case& it) { gguf_of(it).header_length = 40'000'000; },
    };
    for (const std::uint64_t size : {4096U, 65'536U, 100'000U, 1U << 20U})
        stretches.emplace_back([size](Case& it) { gguf_of(it).header_length = size; });
    return stretches;
}

std::vector<Stretch> stretches_of_gguf_tensors() {
    return {
        [](Case& it) { gguf_of(it).extra_tensors = {{"extra.empty", "F32", {8, 0}}}; },
        [](Case& it) { gguf_of(it).extra_tensors = {{"extra." + std::string(57, 'n'), "F32", {8}}}; },
        [](Case& it) { gguf_of(it).extra_tensors = {{"extra.kernel", "F32", {2, 3, 4, 5}}}; },
        [](Case& it) { gguf_of(it).vocabulary = 1'100'000; },
        [](Case& it) { gguf_of(it).dense_bytes = 2'000'000'000'000; },
        [](Case& it) {
            geometry_of(it) = {.hidden = 8192, .intermediate = 4096, .experts = 512};
            geometry_of(it).layers.resize(96, Layer{"F32", "F32", "F32"});
            gguf_of(it).parts = 40;
        },
        [](Case& it) {
            geometry_of(it).layers.resize(500, Layer{"F32", "F32", "F32"});
            gguf_of(it).parts = 1200;
        },
    };
}

void make_wide(Case& example, std::size_t blocks) {
    Decoder& decoder = *example.decoder;
    decoder.heads = 256;
    decoder.head_size = 128;
    decoder.blocks.assign(blocks, {.kv_heads = decoder.heads});
    decoder.body->feed_forward = 131'072;
}

std::vector<Stretch> stretches_of_a_whole_model() {
    return {
        [](Case& it) { it.decoder->blocks.resize(300); },
        [](Case& it) { it.decoder->body->vocabulary = 1U << 20U; },
        [](Case& it) {
            // As with a small Gemma, the embeddings are most of the model, and are its output too.
            it.decoder->heads = 64;
            it.decoder->weight_types = {"F16"};
            it.decoder->body->vocabulary = 1U << 19U;
            it.decoder->body->is_tied = true;
        },
        [](Case& it) { it.decoder->trained_context = it.request.cache->context = 1U << 25U; },
        [](Case& it) {
            it.request.cache->parallel = 256;
            it.decoder->trained_context = it.request.cache->context = 65'536;
        },
        [](Case& it) {
            make_wide(it, 160);
            it.decoder->trained_context = it.request.cache->context = 1U << 20U;
            if (it.gguf() != nullptr) gguf_of(it).parts = 120;
            if (it.safetensors() != nullptr) deal_into_shards(it, 300, {});
        },
    };
}

struct Extreme {
    Format format;
    Stretch stretch;
};

// The names come first, since they cost least.
std::vector<Extreme> extremes_for(const Recipe& recipe) {
    std::vector<Extreme> all;
    const bool is_whole = recipe.whole >= Recipe::Whole::drawn;
    for (const Format format : recipe.formats) {
        const auto add = [&](const std::vector<Stretch>& stretches) {
            for (const Stretch& stretch : stretches) all.push_back({format, stretch});
        };
        add(stretches_of_a_folder());
        if (format == Format::gguf) add(stretches_of_a_gguf_file());
        if (is_whole) {
            add(stretches_of_a_whole_model());
            continue;
        }
        add(format == Format::safetensors ? stretches_of_safetensors() : stretches_of_a_geometry());
        if (format == Format::gguf) add(stretches_of_gguf_tensors());
    }
    return all;
}

}  // namespace

std::optional<Case> extreme_case(const Recipe& recipe, std::uint64_t index) {
    // A short run is left to the ordinary cases, which find more for their cost.
    constexpr std::uint64_t first = 40;
    constexpr std::uint64_t first_lap = 200;
    constexpr std::uint64_t later_spacing = 499;
    const bool is_due = index < first_lap ? index >= first && index % 3 == first % 3 : index % later_spacing == 0;
    if (!recipe.reaches_extremes || !is_due) return std::nullopt;

    const std::vector<Extreme> extremes = extremes_for(recipe);
    const std::uint64_t place = index < first_lap ? (index - first) / 3 : (index / later_spacing - 1) % extremes.size();
    if (place >= extremes.size()) return std::nullopt;
    Case example = plainest_case(recipe, extremes[place].format);
    extremes[place].stretch(example);
    fit_to_its_outline(example);
    return check_validity(example) && recipe.admits(example) ? std::optional(example) : std::nullopt;
}

}  // namespace loadproof::cases
