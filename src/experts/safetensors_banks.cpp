#include <algorithm>

#include "core/limits.hpp"
#include "core/text.hpp"
#include "experts/bank_sizing.hpp"
#include "experts/stored_experts.hpp"

namespace loadproof {
namespace {

Result<std::uint64_t> expert_count_in(const ModelConfig& config) {
    return TRY(config.count({"n_routed_experts", "num_local_experts", "num_experts", "moe_num_experts"})).value_or(0);
}

Result<ExpertGeometry> geometry_in(const ModelConfig& config, const StoredExperts& stored) {
    ExpertGeometry geometry;
    geometry.hidden = TRY(config.count({"moe_latent_size", "hidden_size"})).value_or(0);
    geometry.intermediate =
        TRY(config.count({"moe_intermediate_size", "expert_intermediate_size", "intermediate_size"})).value_or(0);
    geometry.experts = TRY(expert_count_in(config));
    if (std::max({geometry.hidden, geometry.intermediate, geometry.experts}) > limits::expert_dimension) {
        return refuse(Code::over_limit, config.path(), "its expert count or one of its sizes is over {}",
                      grouped(limits::expert_dimension));
    }
    // SiLU is only ever used with a gate, so there a model without one has lost it.
    geometry.is_gated =
        (config.text("hidden_act") == "silu" && config.text("mlp_hidden_act").empty()) ||
        std::ranges::any_of(stored.layers, [](const auto& entry) {
            return entry.second.contains(Projection::gate) || entry.second.contains(Projection::gate_up);
        });
    return geometry;
}

Piece piece_in(const std::vector<ExpertTensor>& tensors, bool is_stacked, std::uint64_t experts) {
    Piece piece{.expert_bytes = tensors.front().tensor->bytes.divided_down(is_stacked ? experts : 1)};
    piece.stored.resize(tensors.size());
    for (const auto& [tensor, file, expert] : tensors) piece.stored[expert] = {.file = file, .offset = tensor->offset};
    return piece;
}

// Lays out the banks of experts that have been held to their config.
class FixedBanks {
public:
    // Where `is_as_stored`, the files hold the banks' own format, and their headers were read.
    FixedBanks(const ExpertGeometry& geometry, BankFormat format, bool is_as_stored)
        : geometry_(geometry), format_(format), is_as_stored_(is_as_stored) {}

    [[nodiscard]] Result<Banks> lay_out(const StoredExperts& stored, Layout layout) const {
        Banks banks{.format = name_of(format_), .layout = layout, .experts = geometry_.experts};
        const std::vector<PartRule> rules = parts_of(format_);
        for (const Projection projection : bank_projections) {
            for (const PartRule& rule : rules) {
                banks.components.push_back({.name = projection == Projection::down ? rule.down_name : rule.gate_up_name,
                                            .widest_stride = stride_of(projection, rule)});
            }
        }
        for (const auto& [number, layer] : stored.layers) {
            banks.layers.push_back({.block = number, .banks = banks_of(layer, rules)});
            banks.stored_bytes = (banks.stored_bytes + stored_bytes_of(layer)).bytes().value();  // A part of the files.
        }
        TRY(add_up(banks, config_name));
        return banks;
    }

private:
    static constexpr std::array bank_projections{Projection::gate_up, Projection::down};

    // At most 2^25 rows of 2^24 elements, of two bytes.
    [[nodiscard]] Bytes stride_of(Projection projection, const PartRule& rule) const {
        return rule.bytes(geometry_.of(projection)).bytes().value();
    }

    [[nodiscard]] std::vector<Bank> banks_of(const StoredLayer& layer, std::span<const PartRule> rules) const {
        std::vector<Bank> banks;
        for (const Projection projection : bank_projections) {
            for (const PartRule& rule : rules) {
                const Bytes stride = stride_of(projection, rule);
                banks.push_back(
                    {.pieces = pieces_of(layer, projection, rule, stride), .payload = stride, .stride = stride});
            }
        }
        return banks;
    }

    // What an engine has to convert as it loads has no place in the files.
    [[nodiscard]] std::vector<Piece> pieces_of(const StoredLayer& layer, Projection bank, const PartRule& rule,
                                               Bytes stride) const {
        const Piece converted{.expert_bytes = stride};
        if (!is_as_stored_ || rule.part == Part::global_scale || rule.block.rows > 1) return {converted};
        std::vector<Piece> pieces;
        Tally together;
        for (const auto& [projection, stored] : layer) {
            const std::vector<ExpertTensor>& tensors = stored.tensors_of(rule.part);
            if ((projection == Projection::down) != (bank == Projection::down) || tensors.empty()) continue;
            const auto is_alike = [&tensors](const ExpertTensor& each) {
                return each.tensor->bytes == tensors.front().tensor->bytes;
            };
            if (!std::ranges::all_of(tensors, is_alike)) return {converted};
            together += pieces.emplace_back(piece_in(tensors, stored.is_stacked, geometry_.experts)).expert_bytes;
        }
        if (together.bytes() != stride) return {converted};
        return pieces;
    }

    [[nodiscard]] Tally stored_bytes_of(const StoredLayer& layer) const {
        Tally bytes;
        for (const auto& [projection, stored] : layer) {
            for (const auto& tensors : stored.by_suffix) {
                const bool stays = &tensors == &stored[Suffix::input_scale] ||
                                   (&tensors == &stored[Suffix::bias] && format_ != BankFormat::mxfp4);
                for (const ExpertTensor& each : tensors)
                    bytes += stays || each.tensor == nullptr ? 0_B : each.tensor->bytes;
            }
        }
        return bytes;
    }

    ExpertGeometry geometry_;
    BankFormat format_;
    bool is_as_stored_;
};

// A narrower format takes nothing off, since the files' own bytes may be on the device while they are converted.
Result<Bytes> widening_of(const Banks& banks, const StoredExperts& stored, const ExpertGeometry& geometry,
                          std::optional<BankFormat> stored_as) {
    if (stored_as) {
        const Banks as_stored = TRY(FixedBanks(geometry, *stored_as, false).lay_out(stored, banks.layout));
        if (banks.total_bytes <= as_stored.total_bytes) return 0_B;
    }
    return banks.total_bytes.minus_or_zero(banks.stored_bytes);
}

Result<BankSizing> size_named_experts(const Checkpoint& checkpoint, StoredExperts stored, Source& source,
                                      const BankRule& rule) {
    const auto config = TRY(checkpoint.config);
    if (!config) return Unsized{"there is no config.json to give the experts' sizes"};
    const std::uint64_t main_layers = TRY(config->count({"num_hidden_layers"})).value_or(UINT64_MAX);
    stored.layers.erase(stored.layers.lower_bound(main_layers), stored.layers.end());
    if (stored.layers.empty()) return Unsized{"every expert lies past num_hidden_layers"};

    if (std::ranges::none_of(stored.layers, [](const auto& entry) {
            return entry.second.contains(Projection::up) || entry.second.contains(Projection::gate_up);
        })) {
        return Unsized{"no tensor is named like an expert's up projection"};
    }
    const ExpertGeometry geometry = TRY(geometry_in(*config, stored));
    if (std::min({geometry.hidden, geometry.intermediate, geometry.experts}) == 0) {
        return Unsized{"config.json does not give the experts' count and sizes under any known name"};
    }
    if (auto reason = unknown_way_of_storing(checkpoint, stored, geometry)) return Unsized{std::move(*reason)};
    for (const auto& [number, layer] : stored.layers) TRY(check_no_weights_are_lost(checkpoint, number, layer));
    const Detected detected = TRY(detect_format(stored, *config, source));
    if (!detected && !rule.format) return Unsized{detected.error() + "; --bank-format states one"};

    const auto stored_as = detected ? std::optional(*detected) : std::nullopt;
    for (const auto& [number, layer] : stored.layers)
        TRY(check_stored_layer(checkpoint, number, layer, geometry, stored_as));
    const BankFormat format = rule.format ? *rule.format : *detected;
    const bool is_as_stored = format == stored_as && checkpoint.depth == Depth::headers;
    Banks banks = TRY(FixedBanks(geometry, format, is_as_stored).lay_out(stored, rule.layout));
    if (format != stored_as) banks.widened_by = TRY(widening_of(banks, stored, geometry, stored_as));
    return banks;
}

// No name shows an expert. The config is not needed then, so one that is broken changes nothing.
BankSizing size_unnamed_experts(const ModelConfig* config) {
    if (config == nullptr || expert_count_in(*config).value_or(0) <= 1) return Dense{};
    return Unsized{"config.json gives the model experts, but no tensor is named like one"};
}

}  // namespace

Result<BankSizing> size_safetensors_banks(const Checkpoint& checkpoint, Source& source, const BankRule& rule) {
    if (checkpoint.depth == Depth::sizes_only && !checkpoint.index)
        return Unsized{"with no one index and no headers, the tensors' names are unknown"};
    StoredExperts stored = find_stored_experts(checkpoint);
    if (!stored.not_understood.empty())
        return Unsized{"no bank rule covers a tensor named " + excerpt(stored.not_understood)};
    if (stored.layers.empty()) return size_unnamed_experts(checkpoint.usable_config());
    if (checkpoint.is_pipeline) return Unsized{"no bank rule covers a pipeline's experts"};
    if (std::ranges::count(checkpoint.warnings, "several_variants", &Warning::code) > 0)
        return Unsized{"several variants are counted"};

    Result<BankSizing> sizing = size_named_experts(checkpoint, std::move(stored), source, rule);
    if (!sizing && sizing.error().code == Code::unsupported)
        return Unsized{"the experts' sizes differ from layer to layer"};
    return sizing;
}

}  // namespace loadproof
