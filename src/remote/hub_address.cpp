#include "remote/hub_address.hpp"

#include <span>

#include <fmt/core.h>

#include "checkpoint/file_names.hpp"
#include "core/text.hpp"
#include "io/subfolder.hpp"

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
    address.path = separated(rest, "/");
    return address;
}

// Takes a leading "models" or "datasets" off the steps. No owner may have such a name.
std::string take_kind(std::vector<std::string_view>& steps) {
    if (steps.empty() || !has_word("models datasets spaces kernels buckets", steps.front())) return "models";
    std::string kind(steps.front());
    steps.erase(steps.begin());
    return kind;
}

std::optional<HubAddress> with_kind(std::optional<HubAddress> address, std::string kind) {
    if (address) address->kind = std::move(kind);
    return address;
}

bool is_public_hub(const Url& url) {
    return has_word("huggingface.co hf.co", lower_case(url.origin.substr(url.origin.find("//") + 2)));
}

// A mirror's server may also serve plain files, whose paths can have two steps too.
bool may_be_a_plain_file(const Url& url) {
    const std::string_view name = base_name_of(url.path);
    return name.empty() || name.ends_with(".json") || is_weights_name(name) || name.starts_with("sha256");
}

}  // namespace

std::optional<HubAddress> HubAddress::parse(std::string_view text) {
    std::vector<std::string_view> steps = split(text.substr(text.find(':') + 1), '/');
    const std::string kind = take_kind(steps);
    if (steps.size() < 2) return std::nullopt;
    const std::size_t at = steps[1].find('@');
    const std::string_view revision = at == std::string_view::npos ? "main" : steps[1].substr(at + 1);
    return with_kind(address_from(steps[0], steps[1].substr(0, at), revision, Steps(steps).subspan(2)), kind);
}

std::optional<HubAddress> HubAddress::of(const Url& url, const Url& endpoint) {
    const bool is_at_endpoint = url.origin == endpoint.origin && url.path.starts_with(endpoint.path + '/');
    if (!is_at_endpoint && !is_public_hub(url)) return std::nullopt;
    std::vector<std::string_view> steps =
        split(std::string_view(url.path).substr(is_at_endpoint ? endpoint.path.size() : 0), '/');
    const std::string kind = take_kind(steps);

    if (steps.size() == 2 && (is_public_hub(url) || !may_be_a_plain_file(url)))
        return with_kind(address_from(steps[0], steps[1], "main", {}), kind);
    if (steps.size() < 3 || !has_word("tree blob resolve raw blame", steps[2])) return std::nullopt;
    if (steps.size() == 3) steps.emplace_back("main");
    auto address = address_from(steps[0], steps[1], steps[3], Steps(steps).subspan(4));
    if (address) address->path = percent_decoded(address->path);
    return with_kind(address, kind);
}

}  // namespace loadproof
