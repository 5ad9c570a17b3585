#pragma once

#include <filesystem>
#include <string>
#include <system_error>

#include "core/immovable.hpp"
#include "os/scratch.hpp"

namespace loadproof::subjects {

// A new folder under TMPDIR, removed with all that it holds.
class ScratchFolder final : public Immovable {
public:
    ScratchFolder() : path_(std::filesystem::absolute(new_private_folder(std::filesystem::temp_directory_path()))) {}
    ~ScratchFolder() override { remove(); }

    void remove() const {
        std::error_code ignored;
        std::filesystem::remove_all(path_, ignored);
    }

    [[nodiscard]] const std::filesystem::path& path() const { return path_; }

private:
    std::filesystem::path path_;
};

}  // namespace loadproof::subjects
