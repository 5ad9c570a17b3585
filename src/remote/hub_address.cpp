#include "remote/hub_address.hpp"

#include <algorithm>
#include <span>

#include <fmt/ranges.h>

#include "core/text.hpp"

namespace loadproof {
namespace {

using Steps = std::span<const std::string_view>;

bool is_plain_name(std::string_view name) {
    return !name.empty() && !name.starts_with('.') && percent_encoded(name) == name;
}

// `rest` is what follows the revision's first step.
std::optional<HubAddress> address_from(std::string_view owner, std::string_view name, std::string_view revision,
                                       Steps rest) {
    if (!is_plain_name(owner) || !is_plain_name(name) || revision.empty() || revision.starts_with('.'))
        return std::nullopt;
    HubAddress address{.repository = fmt::format("{}/{}", owner, name), .revision = percent_decoded(revision)};
    if (revision == "refs" && rest.size() >= 2) {  // As in refs/pr/7.
        address.revision = fmt::format("refs/{}/{}", rest[0], rest[1]);
        rest = rest.subspan(2);
    }
    address.path = fmt::to_string(fmt::join(rest, "/"));
    return address;
}

}  // namespace

std::optional<HubAddress> HubAddress::parse(std::string_view text) {
    const std::vector<std::string_view> steps = split(text.substr(text.find(':') + 1), '/');
    if (steps.size() < 2) return std::nullopt;
    const std::size_t at = steps[1].find('@');
    return address_from(steps[0], steps[1].substr(0, at),
                        at == std::string_view::npos ? "main" : steps[1].substr(at + 1), Steps(steps).subspan(2));
}

std::optional<HubAddress> HubAddress::of(const Url& url, const Url& endpoint) {
    if (url.origin != endpoint.origin || !url.path.starts_with(endpoint.path + '/')) return std::nullopt;
    const std::vector<std::string_view> steps = split(std::string_view(url.path).substr(endpoint.path.size()), '/');
    if (steps.size() == 2 && url.origin == "https://huggingface.co")
        return address_from(steps[0], steps[1], "main", {});
    if (steps.size() < 4 || (steps[2] != "tree" && steps[2] != "blob" && steps[2] != "resolve")) return std::nullopt;
    auto address = address_from(steps[0], steps[1], steps[3], Steps(steps).subspan(4));
    if (address) address->path = percent_decoded(address->path);
    return address;
}

}  // namespace loadproof
