// Restates create_weights and process_weights_after_loading in vllm/model_executor/layers/quantization/*.py.
#include "engines/vllm/kernels.hpp"

#include <numeric>

namespace loadproof::vllm {
namespace {

std::uint64_t steps_in(std::uint64_t count, std::uint64_t step) { return (count + step - 1) / step; }
std::uint64_t padded(std::uint64_t count, std::uint64_t step) { return steps_in(count, step) * step; }

class Repacking {
public:
    Repacking(const Weight& shard, const ServedModel& model, const Setup& setup)
        : it_(shard),
          model_(&model),
          generation_(setup.generation),
          kv_heads_(setup.kv_heads),
          is_an_expert_(shard.module->part == Part::routed_expert) {}

    [[nodiscard]] Result<Tally> bytes() const {
        const Storage storage = model_->quantization.storage;
        if (storage == Storage::mxfp4 && is_an_expert_) return mxfp4();
        if (!it_.is_quantized) return plain();
        if (storage == Storage::fp8_blocks) return fp8_blocks();
        if (it_.module->part == Part::latent || it_.module->part == Part::latent_up)
            return not_proven("in a latent cache");
        if (storage == Storage::mxfp4) return not_proven("outside the experts");
        return model_->quantization.is_in_groups() ? in_groups() : with_a_scale_for_each_row();
    }

private:
    [[nodiscard]] Refused not_proven(std::string_view where) const {
        return unproven(model_->geometry.path,
                        fmt::format("{} {} ({}, {} by {} on each GPU)", name_of(model_->quantization.storage), where,
                                    it_.module->name, it_.rows, it_.columns));
    }

    [[nodiscard]] Tally elements() const { return Tally(it_.rows) * it_.columns; }

    // Marlin pads what is not in whole tiles.
    [[nodiscard]] Result<void> check_tiles() const {
        const std::uint64_t step = is_an_expert_ ? 64 : 128;
        const std::uint64_t group = std::max<std::uint64_t>(model_->quantization.group, 1);
        const bool is_in_whole_groups = it_.columns % group == 0;
        if (it_.rows % 64 == 0 && it_.columns % step == 0 && is_in_whole_groups) return {};
        return not_proven("in a shape that the kernel pads or rejects");
    }

    [[nodiscard]] Result<Tally> plain() const {
        const Part part = it_.module->part;
        const bool is_wide =
            part == Part::always_f32 || (part == Part::router && model_->geometry.model_class->has(routes_in_f32));
        if (is_an_expert_ && it_.is_a_bias) return not_proven("experts with biases");
        if (is_an_expert_ && generation_ == Generation::blackwell) return plain_experts_on_blackwell();
        return elements() * (is_wide ? 4 : 2);
    }

    // Depending on the router, these may go to a kernel that pads their width to 128 and takes only bfloat16.
    [[nodiscard]] Result<Tally> plain_experts_on_blackwell() const {
        if (model_->geometry.is_in_f16) return not_proven("experts as float16 on this GPU");
        if (it_.module->split == Split::columns && it_.columns % 128 != 0)
            return not_proven("experts of this width on this GPU");
        return elements() * 2;
    }

    // Of the matrix that vLLM fuses it into. Queries are counted with their keys and values.
    [[nodiscard]] std::uint64_t fused_rows() const {
        const Geometry& geometry = model_->geometry;
        const std::uint64_t keys_and_values = 2 * kv_heads_ * geometry.head_size;
        if (it_.module->name == "self_attn.q_proj") return it_.rows + keys_and_values;
        return it_.module->name.ends_with("gate_proj") ? 2 * it_.rows : it_.rows;
    }

    // Marlin and Humming then keep a 16-bit scale for each row, where the GPU's own FP8 kernels keep floats.
    [[nodiscard]] bool emulates_fp8() const {
        const bool is_in_blocks = model_->quantization.storage == Storage::fp8_blocks;
        return generation_ == Generation::ampere || (generation_ == Generation::ada && is_in_blocks && !is_an_expert_);
    }

    [[nodiscard]] Result<Tally> fp8_blocks() const {
        if (generation_ >= Generation::blackwell) return not_proven("on this GPU");
        const bool is_whole = it_.module->split == Split::nothing || (it_.rows % 128 == 0 && it_.columns % 128 == 0);

        const bool has_kv_heads = it_.module->split == Split::kv_heads || it_.module->split == Split::qkv_heads;
        if (!is_whole && has_kv_heads) return not_proven("with heads that are cut within a block");

        // Experts that are cut within a block get smaller blocks.
        const std::uint64_t block = is_whole ? 128 : std::gcd(std::gcd(it_.rows, it_.columns), std::uint64_t{128});
        if (!is_whole && (!is_an_expert_ || block < 32)) {
            return rejected(model_->geometry,
                            fmt::format("each GPU's part of {} is {} by {}, which is not in whole FP8 blocks of 128",
                                        it_.module->name, it_.rows, it_.columns));
        }
        if (!is_whole && generation_ == Generation::ampere)
            return rejected(model_->geometry, "no kernel on this GPU takes experts that are cut within an FP8 block");
        const Tally copy = elements() * (it_.module->part == Part::latent_up ? 2 : 0);
        if (!emulates_fp8())
            return elements() + copy + (Tally(steps_in(it_.rows, block)) * steps_in(it_.columns, block) * 4);
        TRY(check_tiles());
        return elements() + copy + (Tally(it_.rows) * (it_.columns / 128) * 2);
    }

    [[nodiscard]] Result<Tally> with_a_scale_for_each_row() const {
        const bool has_narrow_scales = model_->quantization.storage == Storage::fp8_rows && emulates_fp8();
        TRY(check_tiles());
        if (has_narrow_scales && !is_an_expert_ && !it_.module->joins_another && fused_rows() % 256 != 0)
            return not_proven("in a shape that the kernel pads");
        return elements() + (Tally(it_.rows) * (has_narrow_scales ? 2 : 4));
    }

    [[nodiscard]] Result<Tally> in_groups() const {
        const auto [storage, bits, group] = model_->quantization;
        if (is_an_expert_ && generation_ == Generation::blackwell && group == 32)
            return not_proven("experts in groups of 32 on this GPU");
        const bool is_of_an_odd_width = it_.module->split == Split::columns && it_.columns % 128 != 0;
        if (is_an_expert_ && generation_ == Generation::hopper && is_of_an_odd_width)
            return not_proven("experts of a width that the kernel may pad");
        TRY(check_tiles());
        const Tally matrix = Tally(it_.rows) * (it_.columns * bits / 8);
        const Tally scales = Tally(it_.rows) * (it_.columns / group) * 2;
        const Tally zeros = Tally(it_.rows * bits / 8) * (it_.columns / group);
        if (is_an_expert_ && generation_ == Generation::hopper)  // Humming keeps only what it needs.
            return matrix + scales + (storage == Storage::awq ? zeros : Tally());
        if (storage == Storage::packed) {
            const std::uint64_t shape = is_an_expert_ ? 4 : 16;
            return matrix + scales + Tally(it_.module->joins_another ? 0 : shape);
        }

        // On Hopper, Machete widens AWQ's zero points. Elsewhere Marlin drops those of symmetric GPTQ.
        const bool is_machetes = generation_ == Generation::hopper;
        if (storage == Storage::awq) return matrix + scales + (is_machetes ? scales : zeros);
        return matrix + scales + (is_machetes || is_an_expert_ ? zeros : Tally());
    }

    [[nodiscard]] Result<Tally> mxfp4() const {
        if (generation_ == Generation::blackwell) return not_proven("on this GPU");
        if (!it_.is_quantized && !it_.is_a_bias) return not_proven("experts in 16 bits");
        const bool is_tritons = generation_ == Generation::hopper;
        const auto as_width = [is_tritons](std::uint64_t width) { return padded(width, is_tritons ? 64 : 128); };
        const auto as_hidden = [is_tritons](std::uint64_t hidden) { return padded(hidden, is_tritons ? 1 : 256); };
        const bool is_down = it_.module->split == Split::columns;
        const std::uint64_t rows = is_down ? as_hidden(it_.rows) : 2 * as_width(it_.rows / 2);
        if (it_.is_a_bias) return Tally(rows) * (is_tritons ? 4 : 2);
        const std::uint64_t columns = is_down ? as_width(it_.columns) : as_hidden(it_.columns);
        return Tally(rows) * ((columns / 2) + padded(columns / 32, is_tritons ? 4 : 1));
    }

    Weight it_;
    const ServedModel* model_;
    Generation generation_;
    std::uint64_t kv_heads_;
    bool is_an_expert_;
};

}  // namespace

Result<Tally> loaded_bytes_of(const Weight& shard, const ServedModel& model, const Setup& setup) {
    return Repacking(shard, model, setup).bytes();
}

Tally kept_beside(const Weight& shard, const ServedModel& model, const Setup& setup) {
    const Module& module = *shard.module;
    const bool has_fp8_rows = model.quantization.storage == Storage::fp8_rows;
    const Tally locks_of_humming(setup.multiprocessors * 8 * 4);
    if (module.part != Part::routed_expert) {
        // Ampere has no FP8, so Humming serves these. It also keeps a bias of zeros beside each real one.
        if (!has_fp8_rows || setup.generation != Generation::ampere || shard.home != Home::layer) return {};
        if (shard.is_a_bias && module.part != Part::router) return Tally(shard.rows) * 2;
        return shard.is_quantized && !module.joins_another ? locks_of_humming : Tally();
    }
    const bool stands_for_the_layer = module.split == Split::columns && shard.is_quantized;
    if (!stands_for_the_layer) return {};
    const bool is_hopper = setup.generation == Generation::hopper;
    if (model.quantization.is_in_groups()) return is_hopper ? locks_of_humming : Tally();

    // CUTLASS keeps three strides for each expert.
    return has_fp8_rows && (is_hopper || setup.generation == Generation::blackwell) ? Tally(shard.copies) * 3 * 8
                                                                                    : Tally();
}

}  // namespace loadproof::vllm
