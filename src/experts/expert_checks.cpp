#include <algorithm>

#include <fmt/core.h>

#include "core/text.hpp"
#include "experts/stored_experts.hpp"
#include "formats/model_config.hpp"

namespace loadproof {
namespace {

// The rows, and the elements in each, that one expert's tensor must have.
Matrix stored_shape(const PartRule& rule, Matrix projection, const ElementType& type) {
    Matrix shape = rule.grid(projection);
    if (rule.part == Part::weight)
        shape.columns = shape.columns * rule.block_bytes * type.block_elements / type.block_bytes;
    return shape;
}

bool has_shape(std::span<const std::uint64_t> shape, Matrix expected, bool is_stacked) {
    if (!shape.empty() && shape.front() == expected.rows && element_count(shape.subspan(1)) == expected.columns)
        return true;
    // Stacks are often stored transposed.
    return is_stacked && std::ranges::equal(shape, std::array{expected.columns, expected.rows});
}

// Neighbours of one shape mostly share its memory, which then need not be read.
bool have_one_shape(const Tensor& left, const Tensor& right) {
    return left.shape.size() == right.shape.size() &&
           (left.shape.data() == right.shape.data() || std::ranges::equal(left.shape, right.shape));
}

bool is_in_several_files(const std::vector<ExpertTensor>& tensors) {
    const auto is_a_second_slice = [&tensors](const ExpertTensor& each) {
        return each.file != tensors.front().file && each.tensor->name == tensors.front().tensor->name;
    };
    return std::ranges::any_of(tensors, is_a_second_slice);
}

// Such as [experts * rows, columns] or [experts, 2, rows, columns]. A stack that lacks some experts is no such thing.
bool is_stacked_otherwise(const Tensor& tensor, Matrix projection, std::uint64_t experts) {
    const bool has_three_axes = tensor.shape.size() == 3;
    if (has_three_axes && tensor.shape.front() == experts) return false;
    const auto elements = element_count(tensor.shape);
    const auto wanted = element_count(std::array{experts, projection.rows, projection.columns});
    if (!elements || !wanted) return false;
    const bool may_pack_two_to_a_byte = tensor.type->name == "U8" && !has_three_axes;
    return *elements == *wanted || (may_pack_two_to_a_byte && *elements == *wanted / 2);
}

const std::string& whole_model(const Checkpoint& checkpoint) {
    return checkpoint.index ? checkpoint.index->path : checkpoint.shards.front().path;
}

class LayerCheck {
public:
    LayerCheck(const Checkpoint& checkpoint, std::uint64_t number, const ExpertGeometry& geometry)
        : checkpoint_(&checkpoint), number_(number), geometry_(geometry) {}

    [[nodiscard]] Result<void> has_every_projection(const StoredLayer& layer) const {
        using enum Projection;
        if (layer.contains(gate_up) && (layer.contains(gate) || layer.contains(up))) {
            return refuse(Code::mismatch, whole_model(*checkpoint_),
                          "layer {} has both fused and separate gate and up experts", number_);
        }
        for (const Projection wanted : {down, up, gate}) {
            if (layer.contains(wanted) || (wanted != down && layer.contains(gate_up)) ||
                (wanted == gate && !geometry_.is_gated))
                continue;
            return refuse(Code::incomplete_metadata, whole_model(*checkpoint_),
                          "layer {}'s experts have no {} projection", number_, name_of(wanted));
        }
        return {};
    }

    [[nodiscard]] Result<void> has_every_expert(Projection projection, const StoredProjection& stored,
                                                Part part) const {
        const std::vector<ExpertTensor>& tensors = stored.tensors_of(part);
        const std::uint64_t wanted = stored.is_stacked ? 1 : geometry_.experts;
        std::vector<bool> is_there(wanted);
        for (const ExpertTensor& each : tensors) {
            if (each.expert >= wanted)
                return refuse(Code::mismatch, config_name, "it gives {}, but layer {} has an expert {}",
                              counted(wanted, "expert"), number_, each.expert);
            is_there[each.expert] = true;
        }
        if (checkpoint_->depth == Depth::sizes_only ||
            (tensors.size() == wanted && std::ranges::count(is_there, false) == 0))
            return {};
        return refuse(Code::mismatch, config_name, "it gives {}, but layer {}'s {} projection has {} where it needs {}",
                      counted(geometry_.experts, "expert"), number_, name_of(projection),
                      counted(tensors.size(), "tensor"), wanted);
    }

    [[nodiscard]] Result<void> has_right_shapes(Projection projection, const StoredProjection& stored,
                                                const PartRule& rule) const {
        const Tensor* checked = nullptr;
        for (const auto& [tensor, file, expert] : stored.tensors_of(rule.part)) {
            if (checked != nullptr && checked->type == tensor->type && have_one_shape(*checked, *tensor)) continue;
            checked = tensor;
            const Matrix expected = stored_shape(rule, geometry_.of(projection), *tensor->type);
            const bool is_stack =
                stored.is_stacked && !tensor->shape.empty() && tensor->shape.front() == geometry_.experts;
            if (is_stack == stored.is_stacked && has_shape(tensor->shape.subspan(is_stack ? 1 : 0), expected, is_stack))
                continue;
            return refuse(Code::mismatch, checkpoint_->shards[file].path,
                          "by {}, tensor {} should have the shape [{}{}, {}], but has [{}]", config_name,
                          excerpt(tensor->name), stored.is_stacked ? fmt::format("{}, ", geometry_.experts) : "",
                          expected.rows, expected.columns, separated(tensor->shape, ", "));
        }
        return {};
    }

    // In an unknown format: whatever its packing, no tensor has more elements than its projection, or more experts.
    [[nodiscard]] Result<void> fits_the_config(Projection projection, const StoredProjection& stored) const {
        constexpr std::uint64_t slack = 18;  // A row may be padded to a block.
        const Matrix matrix = geometry_.of(projection);
        for (const auto& tensors : stored.by_suffix) {
            for (const auto& [tensor, file, expert] : tensors) {
                const std::uint64_t elements = tensor == nullptr ? 0 : element_count(tensor->shape).value();
                if (expert < geometry_.experts &&
                    elements / (stored.is_stacked ? geometry_.experts : 1) <= matrix.rows * (matrix.columns + slack))
                    continue;
                return refuse(Code::mismatch, config_name,
                              "layer {}'s {} projection has more or larger experts than it gives", number_,
                              name_of(projection));
            }
        }
        return {};
    }

private:
    const Checkpoint* checkpoint_;
    std::uint64_t number_;
    ExpertGeometry geometry_;
};

}  // namespace

std::optional<std::string> unknown_way_of_storing(const Checkpoint& checkpoint, const StoredExperts& stored,
                                                  const ExpertGeometry& geometry) {
    if (checkpoint.depth == Depth::sizes_only) return std::nullopt;
    for (const auto& [number, layer] : stored.layers) {
        for (const auto& [projection, parts] : layer) {
            const std::vector<ExpertTensor>& weights = parts[Suffix::weight];
            // An index maps each name to one file.
            if (!checkpoint.index && is_in_several_files(parts.tensors_of(Part::weight)))
                return fmt::format("layer {}'s experts are stored as a slice for each rank", number);
            if (!parts.is_stacked || weights.empty()) continue;
            const Tensor& stack = *weights.front().tensor;
            if (is_stacked_otherwise(stack, geometry.of(projection), geometry.experts))
                return fmt::format("no bank rule covers {}, which is stacked as [{}]", excerpt(stack.name),
                                   separated(stack.shape, ", "));
        }
    }
    return std::nullopt;
}

Result<void> check_no_weights_are_lost(const Checkpoint& checkpoint, std::uint64_t number, const StoredLayer& layer) {
    using enum Projection;
    const auto may_have_weights = [&layer](Projection projection) {
        const auto found = layer.find(projection);
        if (found == layer.end()) return false;
        return !found->second.tensors_of(Part::weight).empty() || found->second.has(Suffix::unknown);
    };
    // A file of biases alone is an adapter, and has lost nothing.
    if (std::ranges::none_of(std::array{gate, up, gate_up, down}, may_have_weights)) return {};
    for (const auto& [projection, stored] : layer) {
        if (may_have_weights(projection)) continue;
        // Gate and up may be fused while their scales are not, or the other way round.
        if (projection != down && may_have_weights(projection == gate_up ? up : gate_up)) continue;
        return refuse(Code::incomplete_metadata, whole_model(checkpoint),
                      "layer {}'s experts have no weights for their {} projection", number, name_of(projection));
    }
    return {};
}

Result<void> check_stored_layer(const Checkpoint& checkpoint, std::uint64_t number, const StoredLayer& layer,
                                const ExpertGeometry& geometry, std::optional<BankFormat> stored_as) {
    const LayerCheck check(checkpoint, number, geometry);
    TRY(check.has_every_projection(layer));
    for (const auto& [projection, stored] : layer) {
        if (!stored_as) TRY(check.fits_the_config(projection, stored));
        for (const PartRule& rule : stored_as ? parts_of(*stored_as) : std::vector<PartRule>()) {
            // A global scale is mostly stored as one number, and a bias need not be stored at all.
            if (rule.part == Part::global_scale || (rule.part == Part::bias && !stored.has(Suffix::bias))) continue;
            TRY(check.has_every_expert(projection, stored, rule.part));
            if (checkpoint.depth == Depth::headers) TRY(check.has_right_shapes(projection, stored, rule));
        }
    }
    return {};
}

}  // namespace loadproof
