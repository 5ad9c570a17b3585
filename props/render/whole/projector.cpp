// A projector with the keys and tensors of Gemma 3's.
#include <bit>

#include "render/json_text.hpp"
#include "render/whole/whole.hpp"

namespace loadproof::cases {
namespace {

struct Tower {
    std::uint64_t blocks;
    std::uint64_t width;
    std::uint64_t feed_forward;
};

constexpr Tower siglip{27, 1152, 4304};
constexpr Tower intern_vit_6b{45, 3200, 12'800};
constexpr std::uint64_t image_side = 896;
constexpr std::uint64_t patch_side = 14;

void write_keys(GgufWriter& writer, const Tower& tower, std::uint64_t embedding) {
    const auto [blocks, width, feed_forward] = tower;
    writer.text("general.type", "mmproj");
    writer.text("general.architecture", "clip");
    writer.text("clip.projector_type", "gemma3");
    writer.number("clip.has_vision_encoder", GgufWriter::boolean, 1);
    writer.count("clip.vision.projection_dim", embedding);
    writer.count("clip.vision.block_count", blocks);
    writer.count("clip.vision.embedding_length", width);
    writer.count("clip.vision.feed_forward_length", feed_forward);
    writer.count("clip.vision.attention.head_count", 16);
    writer.count("clip.vision.image_size", image_side);
    writer.count("clip.vision.patch_size", patch_side);
    writer.number("clip.vision.attention.layer_norm_epsilon", GgufWriter::f32, std::bit_cast<std::uint32_t>(1e-6F));
    for (const char* key : {"clip.vision.image_mean", "clip.vision.image_std"})
        writer.numbers(key, GgufWriter::f32, std::vector<std::uint64_t>(3, std::bit_cast<std::uint32_t>(0.5F)));
}

}  // namespace

std::vector<GgufTensor> write_projector(GgufWriter& writer, std::uint64_t embedding) {
    // InternVL gives its wide models the larger tower.
    const Tower& tower = embedding >= 5120 ? intern_vit_6b : siglip;
    write_keys(writer, tower, embedding);
    const auto [blocks, width, feed_forward] = tower;
    std::vector tensors{
        gguf_tensor("mm.input_projection.weight", "F16", {embedding, width}),
        gguf_tensor("mm.soft_emb_norm.weight", "F32", {width}),
        gguf_tensor("v.position_embd.weight", "F32", {width, image_side / patch_side * image_side / patch_side})};
    const auto add = [&tensors](const std::string& name, std::vector<std::uint64_t> shape) {
        tensors.push_back(gguf_tensor(name + ".bias", "F32", {shape.back()}));
        const std::string_view type = shape.size() == 2 ? "F16" : "F32";
        tensors.push_back(gguf_tensor(name + ".weight", type, std::move(shape)));
    };
    add("v.patch_embd", {patch_side, patch_side, 3, width});
    add("v.post_ln", {width});
    for (std::uint64_t block = 0; block < blocks; ++block) {
        const std::string start = joined("v.blk.", block, ".");
        for (const char* norm : {"ln1", "ln2"}) add(start + norm, {width});
        for (const char* each : {"attn_q", "attn_k", "attn_v", "attn_out"}) add(start + each, {width, width});
        add(start + "ffn_up", {width, feed_forward});
        add(start + "ffn_down", {feed_forward, width});
    }
    return tensors;
}

}  // namespace loadproof::cases
