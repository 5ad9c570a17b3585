#pragma once

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <system_error>

#include "core/immovable.hpp"

namespace loadproof::subjects {

// A new folder under TMPDIR, removed with all that it holds.
class ScratchFolder final : public Immovable {
public:
    ScratchFolder() {
        std::string name = std::filesystem::temp_directory_path() / "loadproof-XXXXXX";
        if (::mkdtemp(name.data()) == nullptr) {
            throw std::system_error(errno, std::generic_category(), "cannot make a folder like " + name);
        }
        path_ = std::filesystem::absolute(name);
    }
    ~ScratchFolder() override {
        std::error_code ignored;
        std::filesystem::remove_all(path_, ignored);
    }

    [[nodiscard]] const std::filesystem::path& path() const { return path_; }

private:
    std::filesystem::path path_;
};

}  // namespace loadproof::subjects
