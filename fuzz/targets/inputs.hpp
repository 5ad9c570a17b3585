#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "io/source.hpp"
#include "machine/host_probe.hpp"
#include "render/image.hpp"

// How a fuzzer's few bytes stand for files that may be terabytes long. Corpora are stored in these forms.
namespace loadproof::fuzz {

// Takes a little-endian number of that many bytes off the front. Missing bytes are zeros.
[[nodiscard]] std::uint64_t take_number(std::string_view& input, std::size_t bytes = 8);
[[nodiscard]] std::string number_bytes(std::uint64_t value, std::size_t bytes = 8);

// Eight bytes that count the zeros at the file's end, and then its start.
[[nodiscard]] cases::Node sparse_file(std::string_view input);
[[nodiscard]] std::string as_sparse_input(const cases::Node& file);

// A header length of zero stands for "all the rest", so that inserting a byte need not break it.
[[nodiscard]] cases::Node sparse_shard(std::string_view input);

// Each member is "\n@@ NAME ZEROS\n" and its text. A shard's text is its header, without the length.
[[nodiscard]] cases::Image unpacked(std::string_view archive);
[[nodiscard]] std::string as_archive(const cases::Image& image);

// Each piece between NULs is a file's base name on one line, and then its text. "!ERRNO" makes reading it fail.
[[nodiscard]] ReadSystemFile system_files_in(std::string_view input);

// A file that fails rather than be read far into its zeros, where a fuzzer would only lose time.
class FuzzedFile final : public File {
public:
    FuzzedFile(std::string path, cases::Node node);
    [[nodiscard]] Result<void> read(std::uint64_t offset, std::span<char> into) override;

private:
    cases::Node node_;
};

// An image whose files are FuzzedFiles.
[[nodiscard]] std::unique_ptr<Source> fuzzed_source(const cases::Image& image);

}  // namespace loadproof::fuzz
