#include "case_file/pack.hpp"
#include "core/text.hpp"
#include "rehearse/server.hpp"

namespace loadproof::rehearse {
namespace {

// A BMP with a byte for each pixel, which both servers read and which needs no compressor. It is all black.
std::string bitmap_with(std::uint32_t side) {
    constexpr std::uint32_t colours = 256;
    constexpr std::uint32_t info_bytes = 40;
    constexpr std::uint32_t start_of_pixels = 14 + info_bytes + (4 * colours);
    constexpr std::uint32_t one_plane_of_8_bits = 0x0008'0001;
    const std::uint32_t size = start_of_pixels + (side * side);

    std::string bytes = "BM";
    for (const std::uint32_t field :
         {size, 0U, start_of_pixels, info_bytes, side, side, one_plane_of_8_bits, 0U, side * side, 0U, 0U, colours}) {
        for (const unsigned shift : {0U, 8U, 16U, 24U}) bytes += static_cast<char>(field >> shift);
    }
    bytes.resize(size);
    return bytes;
}

}  // namespace

void show_an_image(Filling& filling, const std::function<void(const std::string& image)>& send) {
    constexpr std::array<std::uint32_t, 9> sides{4096, 2896, 2048, 1448, 1024, 724, 512, 360, 256};
    for (const std::uint32_t side : sides) {
        try {
            filling.image_side = side;
            return send(cases::in_base64(bitmap_with(side)));
        } catch (const std::runtime_error& error) {
            const bool is_too_long = contains_any(error.what(), "exceed");
            if (!is_too_long || side == sides.back()) throw;
        }
    }
}

}  // namespace loadproof::rehearse
