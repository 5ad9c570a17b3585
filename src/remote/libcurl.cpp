#include "remote/libcurl.hpp"

#include <optional>

#include "os/system.hpp"

namespace loadproof {

Result<const Curl*> libcurl() {
    static const auto loaded = []() -> std::optional<Curl> {
        void* library = load_library("libcurl.so.4");
        if (library == nullptr) return std::nullopt;
        Curl curl;
#define LOADPROOF_FIND(name)                                                              \
    curl.name = reinterpret_cast<decltype(curl.name)>(symbol_in(library, "curl_" #name)); \
    if (curl.name == nullptr) return std::nullopt;
        LOADPROOF_CURL_CALLS(LOADPROOF_FIND)
#undef LOADPROOF_FIND
        return curl.global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK ? std::optional(curl) : std::nullopt;
    }();
    if (loaded) return &*loaded;
    return refuse_and_advise(Code::unsupported, "libcurl.so.4", "remote models need it, and it cannot be loaded",
                             "Install libcurl 7.66 or later.");
}

}  // namespace loadproof
