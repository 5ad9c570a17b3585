#include "case/outline.hpp"

#include <algorithm>
#include <tuple>

namespace loadproof::cases {

std::span<const Family> all_families() {
    static const std::vector<Family> families = [] {
        const auto cache_of = [](const Outline* it) {
            return std::tuple(it->behaviours % no_gate, it->sliding_period, it->recurrence);
        };
        // The plainest choice is a llama.
        std::vector<Family> all{{outline_of("llama")}};
        for (const Outline& outline : all_outlines()) {
            if (outline.has(judged_only) || outline.name == "llama") continue;
            const auto family =
                std::ranges::find(all, cache_of(&outline), [&](const Family& it) { return cache_of(it[0]); });
            (family == all.end() ? all.emplace_back() : *family).push_back(&outline);
        }
        return all;
    }();
    return families;
}

const Outline* outline_of(std::string_view architecture) {
    const auto found = std::ranges::lower_bound(all_outlines(), architecture, {}, &Outline::name);
    return found == all_outlines().end() || found->name != architecture ? nullptr : &*found;
}

std::uint64_t true_window(const Decoder& decoder, const Outline& outline) {
    if (outline.has(slides_at_64_layers) && decoder.blocks.size() != 64) return 0;
    if (!decoder.window) return outline.has(slides_unasked) ? outline.own_window : 0;
    return outline.has(fixed_window) && *decoder.window > 0 ? outline.own_window : *decoder.window;
}

Mixer true_mixer(const Decoder& decoder, std::size_t layer) {
    const Outline& outline = *outline_of(decoder.architecture);
    const Mixer listed = decoder.blocks[layer].mixer;
    if (outline.has(never_attends)) return Mixer::recurrent;
    const bool obeys_the_list = decoder.lists_pattern;
    if (outline.has(attends_by_period) && obeys_the_list)
        return decoder.lists(layer) ? Mixer::recurrent : Mixer::attention;
    if (outline.has(attends_by_period))
        return (layer + 1) % decoder.period.value_or(4) == 0 ? Mixer::attention : Mixer::recurrent;
    if (listed != Mixer::attention || true_window(decoder, outline) == 0) return listed;
    if (outline.has(all_slide)) return Mixer::sliding;
    if (outline.sliding_period == 0) return Mixer::attention;
    if (obeys_the_list) return decoder.lists(layer) ? Mixer::sliding : Mixer::attention;
    const std::uint64_t period = decoder.period.value_or(outline.sliding_period);
    const bool is_full = period > 0 && (layer + (outline.has(full_layer_first) ? 0 : 1)) % period == 0;
    return is_full ? Mixer::attention : Mixer::sliding;
}

bool has_no_attention(std::string_view architecture) {
    const Outline* outline = outline_of(architecture);
    return outline != nullptr && outline->has(never_attends);
}

std::uint64_t inner_size_of(const Decoder& decoder) {
    const Recurrence recurrence = outline_of(decoder.architecture)->recurrence;
    const bool is_by_head = recurrence == Recurrence::delta_net || recurrence == Recurrence::kda;
    return is_by_head ? decoder.recurrent_heads() * decoder.state_size
                      : decoder.state_width.value_or(2 * decoder.embedding());
}

std::string_view model_type_of(std::string_view architecture) {
    const Outline* outline = outline_of(architecture);
    return outline == nullptr ? architecture : outline->model_type;
}

}  // namespace loadproof::cases
