#include <algorithm>
#include <cctype>
#include <set>

#include <fmt/core.h>

#include "case/model_facts.hpp"
#include "generate/generators.hpp"
#include "render/json_text.hpp"

namespace loadproof::cases {
namespace {

using enum Feature;

// The first two look alike: one is composed and one is not.
constexpr auto foreign_words =
    std::to_array<std::string_view>({"caf\u00e9", "cafe\u0301", "模型", "вес", "\U0001F999"});
constexpr auto odd_words = std::to_array<std::string_view>(
    {"a b", "it's", "\"q\"", "back\\slash", "[0]*?", "%2e#", "$(x);", "tab\t", "\x1b[0m"});
constexpr auto folders = std::to_array<std::string_view>({"tensors/", "a/", "b/", "a/deep/er/", "tensors..x/"});

class SafetensorsDraw {
public:
    SafetensorsDraw(Draw& draw, bool sizes_only) : draw_(&draw), sizes_only_(sizes_only) {}

    SafetensorsModel model(const Recipe& recipe, Needs needs) {
        model_.index = index_state(recipe, needs);
        const bool needs_two = needs == Needs::two_indexed_shards || needs == Needs::numbered_set;
        const std::uint64_t count = std::max<std::uint64_t>(shard_count(), needs_two ? 2 : 1);
        is_all_in_subfolders_ = is_indexed() && draw_->allows(subfolder) && draw_->wants(only_subfolders, 6);
        for (std::uint64_t i = 0; i < count; ++i) model_.shards.push_back(shard(shard_path()));

        if (needs == Needs::numbered_set || (needs != Needs::unmarked_files && draw_->wants(numbered, 4))) {
            number_shards(model_.shards, {.first = draw_->wants(numbered_from_zero, 3) ? 0U : 1U,
                                          .is_odd = draw_->wants(odd_numbering, 3)});
        }
        if (needs == Needs::sizes_only) model_.shards.front().storage = Storage::file;
        if (draw_->wants(large_index, 60)) add_many_copies();
        if (is_indexed()) vary_listings();
        add_experts_or_surroundings(recipe, needs);
        if (!model_.experts && draw_->wants(expert_names, 10))
            model_.shards.back().tensors.push_back({.name = "mlp.experts.0.up", .shape = {2}});
        add_strays();
        vary_text();
        return std::move(model_);
    }

private:
    [[nodiscard]] bool is_indexed() const { return model_.index == Index::weight_map; }

    Index index_state(const Recipe& recipe, Needs needs) {
        const bool must_fall_back = needs == Needs::no_index || needs == Needs::numbered_set ||
                                    needs == Needs::unmarked_files || needs == Needs::unindexed_hub_cache;
        if (recipe.has_index || (recipe.has_banks && sizes_only_) || (needs != Needs::nothing && !must_fall_back))
            return Index::weight_map;
        const std::uint64_t odds = recipe.health == Recipe::Health::any_index_state ? 1 : 6;
        if (draw_->wants(no_weight_map, 2 * odds)) return Index::no_weight_map;
        return must_fall_back || draw_->wants(no_index, odds) ? Index::absent : Index::weight_map;
    }

    std::uint64_t shard_count() {
        if (!draw_->allows(several_files)) return 1;
        if (draw_->wants(many_shards, 40)) return draw_->one_in(4) ? 200 : draw_->between(50, 200);
        return draw_->up_to(draw_->one_in(8) ? 49 : 7);
    }

    std::string word(std::string_view plain) {
        if (draw_->wants(non_ascii, 6)) return std::string(draw_->one_of(foreign_words));
        if (draw_->wants(odd_characters, 6)) return std::string(draw_->one_of(odd_words));
        return std::string(plain);
    }

    // A path like an earlier shard's, or none.
    std::optional<std::string> lookalike_path() {
        if (model_.shards.empty()) return std::nullopt;
        if (is_indexed() && draw_->allows(subfolder) && draw_->wants(same_base_name, 4)) {
            const std::string_view folder = draw_->one_of(folders);
            return fmt::format("{}{}", folder, base_name(draw_->one_of(model_.shards)));
        }
        if (!draw_->wants(case_twins, 6)) return std::nullopt;
        std::string path = draw_->one_of(model_.shards).path;
        char& first = path[path.rfind('/') + 1];
        first = static_cast<char>(std::toupper(static_cast<unsigned char>(first)));
        return path;
    }

    std::string shard_path() {
        if (auto path = lookalike_path(); path && paths_.insert(*path).second) return std::move(*path);

        std::string path;
        if (is_all_in_subfolders_ || (is_indexed() && draw_->wants(subfolder, 3))) path = draw_->one_of(folders);
        if (draw_->wants(hidden_name, 16)) path += '.';
        path += word("part");
        const std::string_view extension = is_indexed() && draw_->wants(other_extension, 16) ? ".bin" : ".safetensors";
        // A word comes bare the first time, so that two names can differ in nothing but how it is composed.
        if (paths_.contains(path + std::string(extension))) path += fmt::format("-{}", model_.shards.size());
        return *paths_.insert(path += extension).first;
    }

    Shard shard(std::string path) {
        Shard drawn{.path = std::move(path)};
        const std::uint64_t count = draw_->allows(several_tensors) ? draw_->up_to(5) : 1;
        for (std::uint64_t i = 0; i < count; ++i) drawn.tensors.push_back(tensor());

        if (draw_->wants(link, 4)) drawn.storage = draw_->wants(link_chain, 2) ? Storage::link_chain : Storage::link;
        if (sizes_only_ && draw_->wants(lfs_pointer, 2)) drawn.storage = Storage::lfs_pointer;
        if (draw_->wants(header_padding, 2)) drawn.header_padding = draw_->between(1, 7);
        drawn.header_metadata = draw_->wants(header_metadata, 2);
        return drawn;
    }

    Tensor tensor() {
        Tensor drawn{.name = joined("layers.", tensor_count_++, ".", word("weight"))};
        const Dtype& dtype = draw_->one_of(dtypes);
        if (draw_->allows(trait_of_dtype(dtype.name))) drawn.dtype = dtype.name;

        const bool is_packed = dtype_named(drawn.dtype).bits < 8;
        if (!is_packed && draw_->wants(scalar, 10)) return drawn;
        if (draw_->wants(large_file, 16)) {  // Around where 31 and 32 bits run out, and far beyond.
            const std::uint64_t scale =
                draw_->one_of<std::uint64_t>({1U << 31U, std::uint64_t{1} << 32U, 5'000'000'000});
            drawn.shape = {(scale + draw_->below(3) - 1) * 8 / dtype_named(drawn.dtype).bits};
        } else {
            for (auto rank = draw_->up_to(5); rank > 0; --rank) drawn.shape.push_back(draw_->up_to(rank > 2 ? 4 : 600));
        }
        if (is_packed) drawn.shape.back() = (drawn.shape.back() + 3) / 4 * 4;
        if (draw_->wants(empty_tensor, 10)) drawn.shape[draw_->below(drawn.shape.size())] = 0;
        return drawn;
    }

    void add_experts_or_surroundings(const Recipe& recipe, Needs needs) {
        const bool needs_experts = recipe.has_banks || needs == Needs::stored_experts || needs == Needs::separate_gates;
        const bool is_free = needs == Needs::nothing && recipe.health != Recipe::Health::damaged &&
                             recipe.size != Recipe::Size::near_limit;
        if (needs_experts || (is_free && draw_->wants(stored_experts, recipe.has_launch ? 1 : 6)))
            model_.experts = draw_stored_experts(*draw_, recipe, needs, sizes_only_);
        if (model_.experts && is_free && !recipe.has_banks && !sizes_only_) store_in_an_unknown_way(*model_.experts);
        const bool needs_hub_cache = needs == Needs::hub_cache || needs == Needs::unindexed_hub_cache;
        if (needs_hub_cache || (needs != Needs::pipeline && draw_->wants(hub_cache, 10)))
            model_.packaging = Packaging::hub_cache;
        if (model_.experts) return;
        if (needs == Needs::pipeline || (!needs_hub_cache && draw_->wants(pipeline, 10)))
            model_.packaging = Packaging::pipeline;
        if (is_free && draw_->wants(variant_beside, 5))
            model_.variant = is_indexed() && draw_->one_in(2) ? Variant::indexed : Variant::file;
    }

    void store_in_an_unknown_way(StoredExperts& experts) {
        if (experts.format != StoredFormat::bf16) return;
        experts.flat_stack = experts.stacked && !experts.transposed && draw_->wants(flat_stack, 2);
        experts.sliced_by_rank = !is_indexed() && draw_->wants(sliced_by_rank, 2);
    }

    void add_many_copies() {
        const std::uint64_t copies = 999 + draw_->up_to(draw_->one_in(8) ? 20'000 : 1000);
        model_.shards[draw_->below(model_.shards.size())].tensors.push_back(
            {.name = "blocks.many", .shape = {draw_->up_to(64)}, .copies = copies});
    }

    void vary_listings() {
        const Tensor first = model_.shards.front().tensors.front();
        for (Shard& each : model_.shards) {
            for (Tensor& tensor : each.tensors) {
                if (draw_->wants(respelled, 5))
                    tensor.spelling = draw_->one_of({Spelling::leading_dot, Spelling::doubled_slash});
                if (draw_->wants(repeated_entry, 12)) tensor.listing = Listing::twice;
            }
            if (!draw_->wants(stale_tensor, 10)) continue;
            const bool is_home = &each == &model_.shards.front();
            each.tensors.push_back(
                {.name = is_home ? "stale" : first.name, .shape = {4}, .listing = Listing::unlisted});
        }
    }

    void add_strays() {
        const auto add = [this](std::string path) {
            model_.strays.push_back(
                {.path = std::move(path), .tensors = {{.name = "stray", .shape = {draw_->up_to(4096)}}}});
        };
        if (is_indexed() && draw_->wants(unindexed_file, 3)) add("consolidated.safetensors");
        if (draw_->wants(unindexed_in_subfolder, 3)) add(fmt::format("original/{}", base_name(model_.shards.front())));
        if (draw_->wants(macos_twin, 5)) add("._model.safetensors");
    }

    void vary_text() {
        if (draw_->wants(reordered, 2)) model_.order = draw_->one_of({Order::reversed, Order::interleaved});
        model_.escapes = draw_->wants(escapes, 3);
        if (model_.index == Index::absent) return;
        model_.crlf = draw_->wants(crlf, 4);
        model_.byte_order_mark = draw_->wants(byte_order_mark, 6);

        using enum TotalSize;
        if (draw_->wants(no_total_size, 5)) model_.total_size = absent;
        if (draw_->wants(odd_total_size, 5)) model_.total_size = draw_->one_of({as_float, as_string});
        if (draw_->wants(stale_total_size, 4))
            model_.total_size = !sizes_only_ && draw_->one_in(2) ? too_large : too_small;
    }

    Draw* draw_;
    bool sizes_only_;
    bool is_all_in_subfolders_ = false;
    SafetensorsModel model_;
    std::set<std::string> paths_;
    std::uint64_t tensor_count_ = 0;
};

}  // namespace

SafetensorsModel draw_safetensors(Draw& draw, const Recipe& recipe, Needs needs, bool sizes_only) {
    return SafetensorsDraw(draw, sizes_only).model(recipe, needs);
}

}  // namespace loadproof::cases
