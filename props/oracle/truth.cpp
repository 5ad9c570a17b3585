#include "oracle/truth.hpp"

#include <algorithm>
#include <span>

#include "case/model_facts.hpp"
#include "case/whole_model.hpp"
#include "oracle/reading.hpp"
#include "oracle/true_cache.hpp"
#include "oracle/true_machine.hpp"
#include "oracle/true_plan.hpp"

namespace loadproof::cases {
namespace {

TrueBank own_bank(std::vector<Wide> pieces) {
    TrueBank bank{.pieces = std::move(pieces)};
    for (const Wide piece : bank.pieces) bank.payload += piece;
    bank.stride = (bank.payload + 63) / 64 * 64;
    return bank;
}

TrueBanks true_fixed_banks(const Case& example) {
    TrueBanks truth{.experts = example.stored_experts()->experts};
    TrueLayer layer;
    for (const auto& [name, bytes, pieces] : fixed_banks(example)) {
        truth.components.push_back(name);
        truth.widest_strides.push_back(bytes);
        layer.banks.push_back({.pieces = pieces, .payload = bytes, .stride = bytes});
    }
    for (const std::size_t block : bank_layers(example)) {
        layer.block = block;
        truth.layers.push_back(layer);
        truth.payload_bytes = truth.total_bytes += truth.bytes_of(layer);
    }

    return truth;
}

std::string refusal_for(std::span<const Flaw> flaws) {
    const std::string_view code = Damage{flaws.front().kind}.facts().refusal;
    const auto agrees = [code](const Flaw& flaw) {
        return flaw.has_one_refusal && Damage{flaw.kind}.facts().refusal == code;
    };
    return std::string(std::ranges::all_of(flaws, agrees) ? code : Answer::any_refusal);
}

Answer estimate_by_reading(const Case& example) {
    const auto reading = reading_of(*example.manifest());
    if (reading->has_an_answer() && !reading->flaws.empty()) return {.refusal = refusal_for(reading->flaws)};
    Answer answer{.none_for = {"weight_bytes", "tensor_bytes"}};
    if (reading->has_an_answer()) {
        const Image sums{.model_files = {{.bytes = static_cast<std::uint64_t>(reading->sum.weight_bytes)}},
                         .tensor_bytes = static_cast<std::uint64_t>(reading->sum.tensor_bytes)};
        answer = true_estimate(described(example), sums);
    }
    if (!reading->same_banks) answer.none_for.emplace_back("bank_bytes");
    if (example.request.cache) answer.none_for.emplace_back("cache_bytes");
    return answer;
}

}  // namespace

Case described(const Case& example) {
    if (example.manifest() == nullptr) return example;
    const GgufModel dense{.geometry = {.layers = {Layer()}}};
    return {.model = reading_of(*example.manifest())->same_banks.value_or(dense),
            .request = {.layout = example.request.layout},
            .launch = example.launch};
}

std::optional<std::uint64_t> Answer::count(std::string_view name) const {
    const auto found = std::ranges::find(counts, name, &Count::name);
    return found == counts.end() ? std::nullopt : std::optional(found->value);
}

TrueBanks true_banks(const Case& example) {
    if (sized_format(example)) return true_fixed_banks(example);
    TrueBanks truth{.components = {"gate_up", "down"}, .widest_strides = {0, 0}};
    for (const std::size_t block : bank_layers(example)) {
        const auto& [hidden, intermediate, experts, layers] = *example.geometry();
        const Layer& layer = layers[block];
        const Wide gate = matrix_bytes(layer.gate, hidden, intermediate);
        const Wide up = matrix_bytes(layer.up, hidden, intermediate);
        const Wide down = matrix_bytes(layer.down, intermediate, hidden);
        const bool is_one_tensor = layer.fused || layer.gate.empty();

        truth.experts = experts;
        truth.layers.push_back(
            {block, {is_one_tensor ? own_bank({gate + up}) : own_bank({gate, up}), own_bank({down})}});
        truth.payload_bytes += (gate + up + down) * experts;
    }
    for (std::size_t component = 0; component < 2; ++component) {
        Wide& widest = truth.widest_strides.at(component);
        for (const TrueLayer& layer : truth.layers) widest = std::max(widest, layer.banks.at(component).stride);
        for (TrueLayer& layer : truth.layers) {
            if (example.request.layout == Layout::uniform) layer.banks.at(component).stride = widest;
        }
    }
    for (const TrueLayer& layer : truth.layers) truth.total_bytes += truth.bytes_of(layer);
    return truth;
}

std::string_view true_banks_status(const Case& example) {
    if (!bank_layers(example).empty()) return "sized";
    if (const SafetensorsModel* model = example.safetensors()) {
        const bool is_variant = example.request.variant;
        const bool has_one_index =
            model->packaging != Packaging::pipeline &&
            (is_variant ? model->variant == Variant::indexed : model->index == Index::weight_map);
        if (model->experts || (example.request.sizes_only && !has_one_index)) return "unsized";
        const auto holds_experts = [](const Shard& shard) { return std::ranges::any_of(shard.tensors, is_expert); };
        return !is_variant && std::ranges::any_of(model->shards, holds_experts) ? "unsized" : "dense";
    }
    const GgufModel& model = *example.gguf();
    const bool is_unknown = example.request.sizes_only || model.architecture == Architecture::absent;
    return is_unknown || has_experts(model.geometry) ? "unsized" : "dense";
}

Answer true_estimate(const Case& example, const Image& image) {
    if (example.manifest() != nullptr) return estimate_by_reading(example);
    if (example.machine() != nullptr) return true_ranges(*example.machine());
    if (example.damage) return {.refusal = std::string(example.damage->facts().refusal)};

    Answer answer;
    bool overflows = false;
    const auto add = [&](const std::string& name, Wide value) {
        overflows = overflows || value >= count_limit;
        answer.counts.push_back({name, static_cast<std::uint64_t>(value)});
    };
    if (example.format() != Format::table) {
        Wide weight_bytes = 0;
        for (const Image::ModelFile& file : image.model_files) weight_bytes += file.bytes;
        add("weight_bytes", weight_bytes);
        if (!example.request.sizes_only) add("tensor_bytes", image.tensor_bytes);
    }
    if (is_judged_only(example)) return {.counts = answer.counts, .none_for = {"bank_bytes", "cache_bytes"}};
    if (const TrueBanks banks = true_banks(example); !banks.layers.empty()) {
        Wide largest_layer = 0;
        for (const TrueLayer& layer : banks.layers) largest_layer = std::max(largest_layer, banks.bytes_of(layer));
        add("bank_bytes", banks.total_bytes);
        add("bank_payload_bytes", banks.payload_bytes);
        add("bank_layers", banks.layers.size());
        add("largest_layer_bytes", largest_layer);
        for (std::size_t i = 0; i < banks.components.size(); ++i)
            add(banks.components[i] + "_stride", banks.widest_strides[i]);
    }
    if (example.request.cache) {
        const TrueCache cache = true_cache(example);
        if (!cache.refusal.empty()) return {.refusal = std::string(cache.refusal)};
        add("cache_bytes", cache.kv_bytes + cache.state_bytes);
        add("kv_bytes", cache.kv_bytes);
        add("state_bytes", cache.state_bytes);
    }
    return overflows ? Answer{.refusal = "overflow"} : answer;
}

Answer true_answer(const Case& example, const Image& image) {
    Answer answer = true_estimate(example, image);
    if (!example.launch || !answer.refusal.empty()) return answer;
    if (!answer.none_for.empty()) {
        answer.none_for.emplace_back("verdict");
        return answer;
    }
    const Case planned = described(example);
    const auto plan = true_plan(planned, *example.launch, answer.count("weight_bytes"));
    if (!plan) return {.refusal = "unsupported"};
    answer.verdict = plan->verdict;
    answer.counts.push_back({"pinned_layers", plan->pinned_layers.size()});
    answer.counts.push_back({"pageable_layers", plan->pageable_layers.size()});
    answer.counts.push_back({"pinned_bytes", plan->pinned_bytes});
    answer.counts.push_back({"registrations", true_banks(planned).components.size() * plan->pinned_layers.size()});
    for (const TruePool& pool : plan->pools()) {
        answer.counts.push_back({pool.name + "_need_bytes", pool.need});
        if (pool.room) answer.counts.push_back({pool.name + "_room_bytes", *pool.room});
    }
    return answer;
}

}  // namespace loadproof::cases
