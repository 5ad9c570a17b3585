// A folder of small safetensors files, built name by name.
#pragma once

#include <nlohmann/json.hpp>

#include "core/text.hpp"
#include "draw.hpp"
#include "subjects/image_source.hpp"
#include "subjects/parts.hpp"

namespace loadproof::properties {

using Json = nlohmann::json;
using Names = std::vector<std::string>;

class Folder {
public:
    // Each tensor has so many elements of one byte or of two. Gives the file's size.
    std::uint64_t add(const std::string& path, const Names& tensors, std::uint64_t elements = 64,
                      const std::string& type = "BF16") {
        const std::uint64_t size = elements * (type.contains("16") ? 2 : 1);
        nlohmann::json header;
        for (std::uint64_t start = 0; const std::string& name : tensors) {
            header[name] = {{"dtype", type}, {"shape", {elements}}, {"data_offsets", {start, start + size}}};
            start += size;
        }
        const std::string text = header.dump();
        const auto length = std::bit_cast<std::array<char, 8>>(std::uint64_t{text.size()});
        add_other(path, 8 + text.size() + (size * tensors.size()), std::string(length.data(), length.size()) + text);
        return image_.nodes.at(path).size;
    }

    void add_other(const std::string& path, std::uint64_t size, std::string head = "") {
        image_.add(path, {.head = std::move(head), .size = size});
    }
    void add_text(const std::string& path, const std::string& text) { add_other(path, text.size(), text); }

    void add_link(const std::string& path, const std::string& target) {
        image_.add(path, {.kind = cases::Node::Kind::link, .target = target});
    }

    [[nodiscard]] const cases::Image& image() const { return image_; }

    [[nodiscard]] Result<Estimate> estimate(const EstimateRequest& request = {}) const {
        subjects::ImageSource source(image_);
        return subjects::reference_estimate(source, request);
    }

    // The count of its weights' bytes, or the code of its refusal.
    [[nodiscard]] std::string answer(const EstimateRequest& request = {}) const {
        const Result<Estimate> found = estimate(request);
        return found ? std::to_string(found->weight_bytes->count()) : std::string(name_of(found.error().code));
    }

    [[nodiscard]] bool warns(std::string_view code, const EstimateRequest& request = {}) const {
        const Result<Estimate> found = estimate(request);
        if (!found) RC_FAIL(found.error().message);
        return std::ranges::count(found->warnings, code, &Warning::code) > 0;
    }

private:
    cases::Image image_;
};

inline Names layers_in(const std::string& stack, std::uint64_t first, std::uint64_t end,
                       std::uint64_t without = UINT64_MAX) {
    Names names;
    for (std::uint64_t layer = first; layer < end; ++layer) {
        if (layer != without) names.push_back(fmt::format("{}.{}.mlp.weight", stack, layer));
    }
    return names;
}

}  // namespace loadproof::properties
