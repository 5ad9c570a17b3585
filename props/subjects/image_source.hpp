#pragma once

#include "io/source.hpp"
#include "render/image.hpp"

namespace loadproof::subjects {

// Serves a case from memory, as a file system would.
class ImageSource final : public Source {
public:
    explicit ImageSource(const cases::Image& image) : image_(&image) {}

    [[nodiscard]] std::string name() const override { return "the case's folder"; }
    [[nodiscard]] Result<Entry> stat(const std::string& path) override;
    [[nodiscard]] Result<std::optional<std::string>> link_target(const std::string& path) override;
    [[nodiscard]] Result<std::vector<std::string>> list(const std::string& folder) override;

private:
    [[nodiscard]] Result<std::unique_ptr<File>> open_regular(const std::string& path) override;

    const cases::Image* image_;
};

}  // namespace loadproof::subjects
