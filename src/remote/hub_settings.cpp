#include <algorithm>

#include "io/folder_source.hpp"
#include "remote/http_client.hpp"

namespace loadproof {
namespace {

std::string variable(const char* name, const std::string& otherwise = "") {
    const char* value = std::getenv(name);
    return value == nullptr || *value == '\0' ? otherwise : value;
}

// Where huggingface_hub keeps it. Without one, public repositories still work.
std::string saved_token() {
    const std::string home = variable("HF_HOME", variable("XDG_CACHE_HOME", "~/.cache") + "/huggingface");
    std::string path = variable("HF_TOKEN_PATH", home + "/token");
    if (path.starts_with("~/")) path.replace(0, 1, variable("HOME"));
    const auto read = [](const Location& location) -> Result<std::string> {
        return read_start(*TRY(location.source->open(location.file)), 4096);
    };
    const Result<Location> location = locate(path);
    return location ? read(*location).value_or("") : "";
}

}  // namespace

Result<HubSettings> HubSettings::from_environment() {
    auto endpoint = Url::parse(variable("HF_ENDPOINT", "https://huggingface.co"));
    if (!endpoint)
        return refuse_and_advise(Code::unsupported, "HF_ENDPOINT", "it is not an http or https URL",
                                 "Correct it, or unset it.");
    endpoint->path.erase(endpoint->path.find_last_not_of('/') + 1);

    std::string token = variable("HF_TOKEN", variable("HUGGING_FACE_HUB_TOKEN"));
    if (token.empty()) token = saved_token();
    std::erase_if(token, [](char c) { return static_cast<unsigned char>(c) <= ' '; });
    return HubSettings{.endpoint = std::move(*endpoint), .token = std::move(token)};
}

}  // namespace loadproof
