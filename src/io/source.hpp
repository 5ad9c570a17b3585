#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/bytes.hpp"
#include "core/interface.hpp"

namespace loadproof {

// An open regular file.
class File : public Interface {
public:
    File(std::string path, Bytes size) : path_(std::move(path)), size_(size) {}

    [[nodiscard]] const std::string& path() const { return path_; }
    [[nodiscard]] Bytes size() const { return size_; }

    // Fills all of `into`, or refuses.
    [[nodiscard]] virtual Result<void> read(std::uint64_t offset, std::span<char> into) = 0;

private:
    std::string path_;
    Bytes size_;
};

// What a path leads to once links are followed.
struct Entry {
    enum class Kind : std::uint8_t { absent, file, folder, dangling_link, link_loop, special };

    Kind kind = Kind::absent;
    std::uint64_t size = 0;
};

// The only door to a model's bytes. Paths are relative to the model's folder, which is "".
class Source : public Interface {
public:
    // How messages name the folder itself.
    [[nodiscard]] virtual std::string name() const = 0;

    // A failure to look is a refusal, never `absent`.
    [[nodiscard]] virtual Result<Entry> stat(const std::string& path) = 0;

    // The names in a folder, sorted.
    [[nodiscard]] virtual Result<std::vector<std::string>> list(const std::string& folder) = 0;

    // Refuses anything but a regular file, saying what is there instead.
    [[nodiscard]] Result<std::unique_ptr<File>> open(const std::string& path);

private:
    [[nodiscard]] virtual Result<std::unique_ptr<File>> open_regular(const std::string& path) = 0;
};

// The file's first `length` bytes, or all of a shorter file.
[[nodiscard]] Result<std::string> read_start(File& file, std::uint64_t length);

}  // namespace loadproof
