#include "case_file/pack.hpp"

#include <mbedtls/base64.h>
#include <zstd.h>

#include <bit>
#include <memory>
#include <new>
#include <optional>

#include <fmt/core.h>

namespace loadproof::cases {
namespace {

// Null where the input is not Base64.
std::optional<std::string> through(decltype(mbedtls_base64_encode) convert, std::string_view input) {
    std::string output((input.size() / 3 * 4) + 8, '\0');
    std::size_t length = 0;
    if (convert(std::bit_cast<unsigned char*>(output.data()), output.size(), &length,
                std::bit_cast<const unsigned char*>(input.data()), input.size()) != 0)
        return std::nullopt;
    output.resize(length);
    return output;
}

}  // namespace

std::string packed(std::string_view bytes) {
    // The highest level takes a second for every few megabytes.
    const int level = bytes.size() <= std::size_t{4} << 20U ? 19 : 9;
    const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
    if (!context) throw std::bad_alloc();
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, level);
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
    std::string frame(ZSTD_compressBound(bytes.size()), '\0');
    const std::size_t length = ZSTD_compress2(context.get(), frame.data(), frame.size(), bytes.data(), bytes.size());
    if (ZSTD_isError(length) != 0) throw std::bad_alloc();  // With room for the frame, nothing else can fail.
    frame.resize(length);
    return in_base64(frame);
}

std::string in_base64(std::string_view bytes) { return through(mbedtls_base64_encode, bytes).value(); }

std::expected<std::string, std::string> unpacked(std::string_view text) {
    const auto frame = through(mbedtls_base64_decode, text);
    if (!frame) return std::unexpected("is not Base64");
    const std::uint64_t size = ZSTD_getFrameContentSize(frame->data(), frame->size());
    if (size == ZSTD_CONTENTSIZE_ERROR || size == ZSTD_CONTENTSIZE_UNKNOWN)
        return std::unexpected("is no zstd frame that states its size");
    if (size > largest_pack)
        return std::unexpected(fmt::format("would expand to {} bytes, and the limit is {}", size, largest_pack));
    std::string bytes(size, '\0');
    const std::size_t length = ZSTD_decompress(bytes.data(), bytes.size(), frame->data(), frame->size());
    if (ZSTD_isError(length) != 0) return std::unexpected(fmt::format("is damaged: {}", ZSTD_getErrorName(length)));
    return bytes;
}

}  // namespace loadproof::cases
