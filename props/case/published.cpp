#include "case/published.hpp"

#include "case/model_facts.hpp"
#include "case/whole_model.hpp"

namespace loadproof::cases {
namespace {

std::optional<std::uint64_t> if_any(std::uint64_t size) { return size > 0 ? std::optional(size) : std::nullopt; }

void add_attention(Decoder& decoder, const PublishedModel& model) {
    const std::uint64_t width = model.size("width");
    const std::uint64_t head = model.size("head");
    decoder.heads = model.size("heads");
    decoder.mla = model.size("kv_rank") > 0;
    decoder.head_size = decoder.mla || width % decoder.heads != 0 ? head : width / decoder.heads;
    if (decoder.embedding() != width) decoder.width = width;
    if (decoder.width || decoder.head_size != head) decoder.key_length = decoder.value_length = head;
    decoder.window = if_any(model.size("window"));
    if (!decoder.mla) return;
    decoder.rotated_length = model.size("rotated");
    decoder.value_length = model.size("kv_rank");
    decoder.key_length = *decoder.value_length + decoder.rotated_length;
    decoder.value_head_size = if_any(model.size("value_head"));
    decoder.indexer_length = if_any(model.size("indexer"));
}

// In Gemma 4 every sixth layer is full, and has heads of its own.
void add_full_layers(Decoder& decoder, const PublishedModel& model) {
    decoder.sliding_length = model.size("head");
    decoder.key_length = decoder.value_length = model.size("full_head");
    decoder.tail = model.size("shared_layers");
    for (std::size_t number = 0; number < decoder.blocks.size(); ++number) {
        Block& block = decoder.blocks[number];
        if (number % 6 != 5) block.mixer = Mixer::sliding;
        if (number % 6 == 5) block.kv_heads = if_any(model.size("full_kv_heads")).value_or(block.kv_heads);
    }
}

void add_state(Decoder& decoder, const PublishedModel& model) {
    decoder.state_size = model.size("state");
    decoder.groups = model.size("groups");
    if (model.size("state_heads") != decoder.heads) decoder.state_heads = model.size("state_heads");
    decoder.state_width = if_any(model.size("state_width"));
    if (!model.facts.contains("pattern")) {
        decoder.period = 4;  // As the converter states it.
        return;
    }
    for (std::size_t number = 0; const char letter : model.facts.at("pattern")) {
        Block& block = decoder.blocks.at(number++);
        if (letter != '*') block.mixer = letter == 'M' ? Mixer::recurrent : Mixer::feed_forward;
    }
}

Decoder decoder_of(std::string_view architecture, const PublishedModel& model) {
    Decoder decoder{.architecture = std::string(architecture),
                    .blocks = std::vector(model.size("layers"), Block{.kv_heads = model.size("kv_heads")}),
                    .trained_context = model.size("context"),
                    .body = Body{.feed_forward = if_any(model.size("mlp")).value_or(model.size("expert")),
                                 .vocabulary = model.size("vocabulary"),
                                 .is_tied = model.size("tied") > 0,
                                 .used_experts = if_any(model.size("used")),
                                 .query_rank = if_any(model.size("q_rank")),
                                 .per_layer_width = if_any(model.size("per_layer")),
                                 .published_as = std::string(model.name)}};
    add_attention(decoder, model);
    if (model.size("full_head") > 0) add_full_layers(decoder, model);
    if (model.size("state") > 0) add_state(decoder, model);
    return decoder;
}

// Files are cut at 50 GB for a GGUF, and at 5 GB for safetensors.
std::uint64_t files_of(const Case& example, const PublishedModel& model, const Form& form) {
    const std::uint64_t limit = form.format == Format::gguf ? 50'000'000'000 : 5'000'000'000;
    return std::min((model.parameters / 8 * form.bits / limit) + 1, 3 * example.decoder->blocks.size());
}

void store_as_gguf(Case& example, const PublishedModel& model, const Form& form) {
    Decoder& decoder = *example.decoder;
    if (outline_of(decoder.architecture)->has(skips_mtp)) {
        decoder.tail = model.size("mtp");
        decoder.blocks.resize(decoder.blocks.size() + decoder.tail, decoder.blocks.back());
    }
    decoder.weight_types = {form.type == "MXFP4" ? "Q8_0" : std::string(form.type)};
    decoder.body->is_a_mix = form.type != "MXFP4";
    if (form.wider_type != form.type) decoder.weight_types.emplace_back(form.wider_type);

    Geometry geometry{.intermediate = model.size("expert"),
                      .experts = model.size("experts"),
                      .layers = std::vector<Layer>(decoder.blocks.size())};
    for (std::size_t block = model.size("dense"); block < geometry.layers.size() && geometry.experts > 0; ++block) {
        const std::string up(type_for_a_row(form.type, decoder.embedding()));
        const std::string_view down = is_widened_in_a_mix(block, geometry.layers.size()) ? form.wider_type : form.type;
        geometry.layers[block] = {up, up, std::string(type_for_a_row(down, geometry.intermediate))};
    }
    example.model = GgufModel{.geometry = std::move(geometry), .parts = files_of(example, model, form)};
}

void store_as_safetensors(Case& example, std::string_view model_type, const PublishedModel& model, const Form& form) {
    Decoder& decoder = *example.decoder;
    decoder.architecture = config_type_named(model_type)->architecture;
    if (model.facts.contains("pattern")) decoder.trained_context = 1U << 20U;  // The converter gives it that.
    decoder.body->model_type = model_type;
    decoder.body->has_mtp = model.size("mtp") > 0;
    decoder.body->quantisation = form.quantisation;
    if (form.quantisation == Quantisation::mlx) decoder.body->group_size = 64;

    const Shard shard{.path = "model.safetensors", .header_metadata = true};
    SafetensorsModel files{.shards = std::vector(files_of(example, model, form), shard)};
    if (files.shards.size() > 1) number_shards(files.shards, {});
    if (files.shards.size() == 1) files.index = Index::absent;
    if (model.size("experts") > 0) {
        files.experts = {.intermediate = model.size("expert"),
                         .experts = model.size("experts"),
                         .leading_dense = model.size("dense")};
    }
    example.model = std::move(files);
}

// Without what differs between the forms and copies of one model.
auto shape_of(const Case& example) {
    Decoder decoder = *example.decoder;
    const Widths widths = Widths::of(example);
    const Body& body = *example.body();
    decoder.weight_types.clear();
    decoder.body.reset();
    const StoredExperts* stored = example.stored_experts();
    const std::size_t dense = example.gguf() != nullptr ? leading_dense_layers(*example.geometry()) : 0;
    return std::tuple(decoder, body.model_type, body.is_tied, body.has_mtp, body.per_layer_width, widths.feed_forward,
                      widths.vocabulary, widths.experts, widths.expert, widths.used_experts, widths.query_rank,
                      stored != nullptr ? stored->leading_dense : dense);
}

}  // namespace

Case PublishedFamily::case_of(const PublishedModel& model, const Form& form) const {
    Case example{.decoder = decoder_of(architecture, model), .request = {.cache = CacheRequest()}};
    if (form.format == Format::gguf) {
        store_as_gguf(example, model, form);
    } else {
        store_as_safetensors(example, model_type, model, form);
    }
    fit_to_its_outline(example);
    return example;
}

Case plainest_published(Format format) {
    const PublishedFamily& family = published_families().front();
    return family.case_of(family.models.front(), *family.forms_in(format).front());
}

void keep_its_name_true(Case& example, const Case& before) {
    if (example.body() == nullptr || example.body()->published_as.empty()) return;
    if (before.body() == nullptr || example.body()->published_as != before.body()->published_as) return;
    if (shape_of(example) != shape_of(before)) example.decoder->body->published_as.clear();
}

}  // namespace loadproof::cases
