#include "cli/flags.hpp"

#include <charconv>

#include "core/size_text.hpp"
#include "core/text.hpp"

namespace loadproof::cli {

void Flags::toggle(std::string name, bool& target, std::string help) {
    add({std::move(name), "", std::move(help), [&target](const std::string& /*typed*/) -> Taken {
             target = true;
             return {};
         }});
}

void Flags::text(std::string name, std::string value_name, std::string& target, std::string help) {
    add({std::move(name), std::move(value_name), std::move(help), [&target](const std::string& typed) -> Taken {
             if (typed.empty()) return std::unexpected("it is empty");
             target = typed;
             return {};
         }});
}

void Flags::texts(std::string name, std::string value_name, std::vector<std::string>& target, std::string help) {
    const auto take = [&target](const std::string& typed) -> Taken {
        target.push_back(typed);
        return {};
    };
    add({std::move(name), std::move(value_name), std::move(help), take, true});
}

void Flags::size(std::string name, std::optional<Bytes>& target, std::string help) {
    add({std::move(name), "SIZE", std::move(help), [&target](const std::string& typed) -> Taken {
             target = TRY(parse_size(typed));
             return {};
         }});
}

void Flags::number(std::string name, std::optional<std::uint64_t>& target,
                   std::pair<std::uint64_t, std::uint64_t> range, std::string help) {
    add({std::move(name), "N", std::move(help), [&target, range](const std::string& typed) -> Taken {
             target = parse_digits(typed);
             if (target && *target >= range.first && *target <= range.second) return {};
             return std::unexpected(
                 fmt::format("{} is not a whole number from {} to {}", excerpt(typed), range.first, range.second));
         }});
}

void Flags::seconds(std::string name, std::optional<std::chrono::milliseconds>& target, std::string help) {
    add({std::move(name), "SECONDS", std::move(help), [&target](const std::string& typed) -> Taken {
             const std::string_view text = typed;
             double seconds = 0;
             const auto [end, error] = std::from_chars(text.begin(), text.end(), seconds);
             const bool is_in_range = seconds >= 0.001 && seconds <= 1e8;  // Which NaN is not.
             if (error != std::errc() || end != text.end() || !is_in_range) {
                 return std::unexpected(excerpt(typed) + " is not a number of seconds above zero");
             }
             target = std::chrono::round<std::chrono::milliseconds>(std::chrono::duration<double>(seconds));
             return {};
         }});
}

}  // namespace loadproof::cli
