#include "experts/stored_experts.hpp"

#include <charconv>

#include "core/text.hpp"
#include "model/tensor_roles.hpp"

namespace loadproof {
namespace {

// Longer spellings come before those that they start with.
constexpr auto projection_spellings = std::to_array<std::pair<std::string_view, Projection>>({
    {"gate_proj", Projection::gate},
    {"up_proj", Projection::up},
    {"down_proj", Projection::down},
    {"gate_up_proj", Projection::gate_up},
    {"w13", Projection::gate_up},
    {"w1", Projection::gate},
    {"w3", Projection::up},
    {"w2", Projection::down},
});

constexpr auto suffix_spellings = std::to_array<std::pair<std::string_view, Suffix>>({
    {"weight", Suffix::weight},
    {"weight_scale_inv", Suffix::inverse_scale},
    {"", Suffix::weight},
    {"weight_packed", Suffix::weight},
    {"blocks", Suffix::blocks},
    {"scale_inv", Suffix::inverse_scale},
    {"weight_scale", Suffix::scale},
    {"scales", Suffix::scale},
    {"scale", Suffix::scale},
    {"weight_scale_2", Suffix::global_scale},
    {"weight_global_scale", Suffix::global_scale},
    {"bias", Suffix::bias},
    {"input_scale", Suffix::input_scale},
    {"input_global_scale", Suffix::input_scale},
});

// Reads names like "model.layers.3.mlp.experts.17.up_proj.weight" and "layers.3.mlp.experts.down_proj_blocks".
class NameSorter {
public:
    void add(std::string_view name, ExpertTensor placed) {
        const bool is_in_last_layer = layer_ != nullptr && name.starts_with(layer_start_);  // Neighbours mostly are.
        if (!is_in_last_layer && (!names_a_routed_expert(name) || name.starts_with("mtp.") || name.contains(".mtp.")))
            return;
        const bool is_understood =
            (is_in_last_layer || enter_layer(name)) && add_to_layer(name.substr(layer_start_.size()), placed);
        if (!is_understood && found_.not_understood.empty()) found_.not_understood = name;
    }

    StoredExperts take() { return std::move(found_); }

private:
    bool enter_layer(std::string_view name) {
        constexpr std::string_view layers = "layers.";
        constexpr std::string_view experts = ".experts.";
        const std::size_t experts_at = name.find(experts);
        const std::size_t layers_at = name.rfind(layers, experts_at);
        if (experts_at == std::string_view::npos || layers_at == std::string_view::npos) return false;

        const std::string_view rest = name.substr(layers_at + layers.size());
        const auto number = parse_digits(rest.substr(0, rest.find('.')));
        // A second stack of layers, such as an encoder's, would share its numbers with the first.
        if (!number || stack_.value_or(name.substr(0, layers_at)) != name.substr(0, layers_at)) return false;
        stack_ = name.substr(0, layers_at);
        layer_start_ = name.substr(0, experts_at + experts.size());
        layer_ = &found_.layers[*number];
        endings_.clear();
        return true;
    }

    bool add_to_layer(std::string_view rest, ExpertTensor placed) {
        const auto [digits_end, error] = std::from_chars(rest.begin(), rest.end(), placed.expert);
        const bool is_stacked = error != std::errc();
        if (!is_stacked) rest = std::string_view(digits_end, rest.end());
        if (rest.starts_with('.')) rest.remove_prefix(1);

        // A layer has only a few distinct endings, and thousands of names.
        auto known = std::ranges::find_if(endings_, [&](const Ending& each) {
            return each.text.size() == rest.size() && each.is_stacked == is_stacked && each.text == rest;
        });
        if (known == endings_.end()) {
            std::vector<ExpertTensor>* list = list_for(rest, is_stacked);
            if (list == nullptr || endings_.size() == most_endings) return false;
            known = endings_.insert(known, {.text = rest, .is_stacked = is_stacked, .list = list});
        }
        known->list->push_back(placed);
        return true;
    }

    // Null for an ending that is not understood.
    std::vector<ExpertTensor>* list_for(std::string_view ending, bool is_stacked) {
        const auto* projection =
            std::ranges::find_if(projection_spellings, [ending](auto& each) { return ending.starts_with(each.first); });
        if (projection == projection_spellings.end()) return nullptr;
        ending.remove_prefix(std::min(ending.size(), projection->first.size() + 1));
        const auto* suffix = std::ranges::find(suffix_spellings, ending, &std::pair<std::string_view, Suffix>::first);

        StoredProjection& stored =
            layer_->try_emplace(projection->second, StoredProjection{.is_stacked = is_stacked}).first->second;
        if (stored.is_stacked != is_stacked) return nullptr;
        return &stored.by_suffix.at(
            std::to_underlying(suffix == suffix_spellings.end() ? Suffix::unknown : suffix->second));
    }

    struct Ending {
        std::string_view text;
        bool is_stacked;
        std::vector<ExpertTensor>* list;
    };
    static constexpr std::size_t most_endings = 64;

    std::vector<Ending> endings_;  // Of the last layer.
    StoredExperts found_;
    std::optional<std::string_view> stack_;
    std::string_view layer_start_;
    StoredLayer* layer_ = nullptr;
};

}  // namespace

const std::vector<ExpertTensor>& StoredProjection::tensors_of(Part part) const {
    if (part == Part::weight) return (*this)[has(Suffix::blocks) ? Suffix::blocks : Suffix::weight];
    if (part == Part::scale) return (*this)[has(Suffix::inverse_scale) ? Suffix::inverse_scale : Suffix::scale];
    return (*this)[Suffix::bias];
}

StoredExperts find_stored_experts(const Checkpoint& checkpoint) {
    NameSorter sorter;
    if (checkpoint.depth == Depth::sizes_only) {
        for (const auto& names : checkpoint.index->tensors_by_file) {
            for (const HashedName& name : names) sorter.add(name.text, {});
        }
    }
    for (std::uint32_t file = 0; file < checkpoint.shards.size(); ++file) {
        for (const Tensor& tensor : checkpoint.shards[file].live_tensors())
            sorter.add(tensor.name, {.tensor = &tensor, .file = file});
    }
    return sorter.take();
}

std::string_view name_of(Projection projection) {
    return std::to_array<std::string_view>({"gate", "up", "gate_up", "down"}).at(std::to_underlying(projection));
}

}  // namespace loadproof
