#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/bytes.hpp"
#include "formats/element_types.hpp"
#include "os/arena.hpp"

namespace loadproof {

struct Tensor {
    std::string_view name;
    std::span<const std::uint64_t> shape;  // In the order of its format: GGUF has the row first, safetensors last.
    const ElementType* type = nullptr;
    std::uint64_t offset = 0;  // From the start of its file.
    Bytes bytes;
};

// One file's tensors, with a share in the memory behind them.
class TensorList {
public:
    TensorList() = default;
    TensorList(std::span<Tensor> tensors, std::shared_ptr<const Arena> memory)
        : tensors_(tensors), memory_(std::move(memory)) {}
    TensorList(const TensorList&) = delete;
    TensorList(TensorList&&) = default;
    TensorList& operator=(const TensorList&) = delete;
    TensorList& operator=(TensorList&&) = default;
    ~TensorList() = default;

    [[nodiscard]] Tensor* begin() { return tensors_.data(); }
    [[nodiscard]] Tensor* end() { return begin() + size(); }
    [[nodiscard]] const Tensor* begin() const { return tensors_.data(); }
    [[nodiscard]] const Tensor* end() const { return begin() + size(); }
    [[nodiscard]] std::size_t size() const { return memory_ ? tensors_.size() : 0; }
    [[nodiscard]] bool empty() const { return size() == 0; }

private:
    std::span<Tensor> tensors_;
    std::shared_ptr<const Arena> memory_;
};

// Makes one list after another, in one arena.
class TensorListBuilder {
public:
    // Copies the name and the shape.
    void add(const Tensor& tensor) {
        added_.emplace_back(arena_->keep(tensor.name), kept_once(tensor.shape), tensor.type, tensor.offset,
                            tensor.bytes);
    }

    [[nodiscard]] std::span<const Tensor> added() const { return added_; }
    [[nodiscard]] TensorList list() { return {arena_->keep(added()), arena_}; }
    void start_over() { added_.clear(); }

private:
    // Neighbours mostly have one of two shapes.
    std::span<const std::uint64_t> kept_once(std::span<const std::uint64_t> shape) {
        if (!std::ranges::equal(shapes_[0], shape)) {
            std::swap(shapes_[0], shapes_[1]);
            if (!std::ranges::equal(shapes_[0], shape)) shapes_[0] = arena_->keep(shape);
        }
        return shapes_[0];
    }

    std::shared_ptr<Arena> arena_ = std::make_shared<Arena>();
    std::array<std::span<const std::uint64_t>, 2> shapes_;
    std::vector<Tensor> added_;
};

// Null where the product overflows.
[[nodiscard]] inline std::optional<std::uint64_t> element_count(std::span<const std::uint64_t> shape) {
    std::uint64_t elements = 1;
    for (const std::uint64_t dimension : shape) {
        if (__builtin_mul_overflow(elements, dimension, &elements)) return std::nullopt;
    }
    return elements;
}

}  // namespace loadproof
