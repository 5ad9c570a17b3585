#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <memory_resource>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/bytes.hpp"
#include "formats/element_types.hpp"

namespace loadproof {

struct Tensor {
    std::string_view name;
    std::span<const std::uint64_t> shape;  // In the order of its format: GGUF has the row first, safetensors last.
    const ElementType* type = nullptr;
    std::uint64_t offset = 0;  // From the start of its file.
    Bytes bytes;
};

// One file's tensors, with the memory behind their names and shapes.
class TensorList {
public:
    void reserve(std::size_t count) { tensors_.reserve(count); }

    // Copies the name and the shape.
    void add(Tensor tensor) {
        tensor.name = std::string_view(kept(std::span(tensor.name)).data(), tensor.name.size());
        tensor.shape = kept(tensor.shape);
        tensors_.push_back(tensor);
    }

    [[nodiscard]] auto begin() { return tensors_.begin(); }
    [[nodiscard]] auto end() { return tensors_.end(); }
    [[nodiscard]] auto begin() const { return tensors_.begin(); }
    [[nodiscard]] auto end() const { return tensors_.end(); }
    [[nodiscard]] std::size_t size() const { return tensors_.size(); }
    [[nodiscard]] bool empty() const { return tensors_.empty(); }

private:
    template <class T>
    std::span<const T> kept(std::span<const T> items) {
        if (items.empty()) return {};
        if (!arena_) arena_ = std::make_unique<std::pmr::monotonic_buffer_resource>();
        T* copy = std::pmr::polymorphic_allocator<T>(arena_.get()).allocate(items.size());
        std::memcpy(copy, items.data(), items.size_bytes());
        return {copy, items.size()};
    }

    std::unique_ptr<std::pmr::monotonic_buffer_resource> arena_;
    std::vector<Tensor> tensors_;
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
